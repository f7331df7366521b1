"""Reading and writing the pages of a still through OpenImageIO, and telling what is lost."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio

from . import png
from .options import DEFAULT_QUALITY, Options
from .report import Failure, note_once
from .tones import Image, converted

JPEG = (".jpg", ".jpeg")
TYPES_HELD = {
    **dict.fromkeys((".png", ".dpx"), ("uint8", "uint16")),
    **dict.fromkeys(JPEG, ("uint8",)),
    **dict.fromkeys((".tif", ".tiff"), ("uint8", "uint16", "float32")),
    **dict.fromkeys((".exr", ".hdr"), ("float32",)),
}
# Patterns of attributes. They say how a picture is stored, how it is shown, and its colours.
STORAGE = "oiio:|openexr:|jpeg:|png:|tiff:[A-Z]|compression|planarconfig|screenWindow|name$"
LOOK = "Orientation|PixelAspectRatio|.Resolution|ResolutionUnit"
COLOR = "ICCProfile|chromaticities|dpx:(Transfer|Colorimetric|Packing)"
# What OpenImageIO reads only in part, by how it starts in a file.
PACKETS = {
    "XMP data": rb"<x:xmpmeta",
    "maker note": rb"(?s)Exif\0\0(II.{0,65535}?\x7c\x92[\1\7]\0|MM.{0,65535}?\x92\x7c\0[\1\7])",
    "second picture": rb"MPF\0(II|MM)",
}


@dataclass
class Page:
    spec: Any
    samples: Image
    """Gray, RGB or RGBA, of uint8, uint16 or float32. These are filtered."""
    places: list[int]
    """The file's channel for each of them."""
    channels: Image
    """All of the file's, of that type."""


def color_places(spec: Any, is_render: bool) -> list[int]:
    """A render has other layers, and a gray picture with alpha is filtered as RGBA."""
    names = [name.rpartition(".")[2] for name in spec.channelnames]
    if names[:3] == ["R", "G", "B"] or (len(names) >= 3 and not is_render):
        return [0, 1, 2, *([3] if spec.alpha_channel == 3 else [])]
    if is_render and len(names) > 1 and names[0] != "Y":
        return []
    return [0, 0, 0, 1] if spec.alpha_channel == 1 else [0]


def read_page(reader: Any, index: int, path: Path) -> Page:
    spec = oiio.ImageSpec(reader.spec(index))
    kind = {"uint8": "uint8", "uint16": "uint16", "int16": "int16"}.get(str(spec.format), "float")
    if spec.deep or spec.depth > 1:
        raise Failure(f'Cannot use "{path}" as a picture: it holds a volume or deep samples.')
    if {"int8", "uint", "int", "double"} & {str(t) for t in (spec.format, *spec.channelformats)}:
        note_once("Samples of more than 16 bits, and signed bytes, go through 32-bit floats.")
    channels = reader.read_image(index, 0, 0, spec.nchannels, kind)
    if channels is None or reader.has_error:
        raise Failure(f'Cannot use "{path}" as a picture: {reader.geterror().splitlines()[0]}.')
    if kind == "int16":
        channels = channels.view(np.uint16) ^ 0x8000
    if spec.get("tiff:PhotometricInterpretation") == 0 and kind == "uint16":
        channels = ~channels  # White is zero, which OpenImageIO only undoes at 8 bits.
    if "CMYK" in (spec.get("jpeg:ColorSpace"), spec.get("tiff:ColorSpace")):
        note_once("CMYK and its profile cannot be kept, so the picture becomes RGB.")
        for name in "ICCProfile", "jpeg:ColorSpace", "tiff:ColorSpace":
            spec.erase_attribute(name)
    places = color_places(spec, reader.format_name() == "openexr")
    return Page(spec, channels[..., places], places, channels)


def read_pages(path: Path) -> Iterator[Page]:
    """Through a link, since OpenImageIO takes only UTF-8, and reads options out of some names."""
    config = oiio.ImageSpec()
    config["oiio:UnassociatedAlpha"] = 1
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, f"picture{path.suffix.lower()}")
        link.symlink_to(path.absolute())
        if not (reader := oiio.ImageInput.open(str(link), config)):
            reason = oiio.geterror().splitlines()[0].replace(str(link), path.name)
            raise Failure(f'Cannot use "{path}" as a picture: {reason}.')
        index = 0
        while reader.seek_subimage(index, 0):
            yield read_page(reader, index, path)
            index += 1


def turn_upright(page: Page) -> None:
    """By EXIF's eight orientations."""
    orientation = page.spec.get("Orientation", 1)
    for name in "samples", "channels":
        samples = getattr(page, name)
        samples = samples.swapaxes(0, 1) if orientation > 4 else samples
        samples = samples[:, ::-1] if orientation in (2, 3, 6, 7) else samples
        setattr(page, name, samples[::-1] if orientation in (3, 4, 7, 8) else samples)
    page.spec["Orientation"] = 1


def merged(page: Page, writer: Any, suffix: str, options: Options) -> tuple[Image, list[str]]:
    """The filtered channels among the others, with their names."""
    count, names = page.samples.shape[2], list(page.spec.channelnames)
    if count != len(page.places) or page.samples.shape[:2] != page.channels.shape[:2]:
        return page.samples, ["Y"] if count == 1 else list("RGBA"[:count])
    channels, own = page.channels.copy(), sorted(set(page.places))
    channels[..., page.places] = page.samples
    others = [name for i, name in enumerate(names) if i not in own]
    if others and own and (options.strip or not writer.supports("nchannels") or suffix == ".dpx"):
        why = "are left out, as --strip asks" if options.strip else f"cannot be kept in {suffix}"
        note_once(f"The channels {', '.join(others)} {why}.")
        return channels[..., own], [names[i] for i in own]
    if others:
        note_once(f"The channels {', '.join(others)} are copied as they are, unfiltered.")
    return channels, names


def fitted(samples: Image, names: list[str], suffix: str) -> tuple[Image, list[str]]:
    """To what the output's kind of file can hold."""
    held = TYPES_HELD[suffix]
    if samples.dtype.name not in held:
        kind = held[0] if samples.dtype == np.float32 else held[-1]
        if kind != "float32":
            how = "tone-mapped" if samples.dtype == np.float32 else "cut"
            note_once(
                f"{suffix} cannot hold {samples.dtype.name}, so the picture is {how} to 8 bits."
            )
        samples = converted(samples, kind)
    if suffix in (*JPEG, ".hdr") and len(names) in (2, 4):
        note_once(f"Alpha cannot be kept in {suffix}.")
        samples, names = samples[..., :-1], names[:-1]
    if suffix == ".hdr" and len(names) == 1:
        samples, names = samples.repeat(3, 2), list("RGB")
    return samples, names


def spec_for(page: Page, samples: Image, names: list[str], suffix: str, options: Options) -> Any:
    old, (height, width, count) = page.spec, samples.shape
    is_like = samples.dtype == page.channels.dtype
    spec = oiio.ImageSpec(width, height, count, old.format if is_like else samples.dtype.name)
    if suffix in (".tif", ".tiff") and str(spec.format) == "half":
        spec.set_format("float")
    spec.channelnames = names
    spec.alpha_channel = next((i for i, name in enumerate(names) if name == "A"), -1)
    if suffix == ".exr" and is_like and names == list(old.channelnames):
        spec.channelformats = old.channelformats
    if (width, height) == (old.width, old.height) and suffix == ".exr":
        for name in "x", "y", "full_x", "full_y", "full_width", "full_height":
            setattr(spec, name, getattr(old, name))
    elif old.roi != old.roi_full:
        note_once(f"The picture's place in its display window cannot be kept in {suffix}.")
    for attribute in old.extra_attribs:
        if not options.strip or re.match(f"{STORAGE}|{LOOK}|{COLOR}", attribute.name):
            spec.extra_attribs.append(attribute)
    stale = ["tiff:Photometric.*", "planarconfig", "oiio:subimages", "tiff:RowsPerStrip"]
    stale += [] if is_like else ["oiio:BitsPerSample", "oiio:ColorSpace", "oiio:Gamma"]
    stale += ["ICCProfile.*"] * (suffix == ".png")  # libpng would abort on one that it dislikes
    for name in stale:
        spec.erase_attribute(name)
    if samples.dtype != np.float32:
        spec["oiio:UnassociatedAlpha"] = 1
    quality = DEFAULT_QUALITY if options.quality is None else options.quality
    if suffix in JPEG:
        spec["compression"] = f"jpeg:{100 - quality**2 // 64}"
    elif old.get("compression") not in ("none", "zip") + ("rle", "zips", "piz") * (
        suffix == ".exr"
    ):
        spec["compression"] = "zip"
    return spec


def write_pages(pages: Iterable[Page], source: Path, draft: Path, options: Options) -> None:
    suffix = draft.suffix.lower()
    writer = oiio.ImageOutput.create(f"picture{suffix}")
    ready: list[tuple[Any, Any, Image]] = []
    for page in pages:
        if ready and not (writer.supports("multiimage") and suffix != ".dpx"):
            note_once(f"Only the first of its pictures can be kept in {suffix}.")
            break
        if suffix in (".png", ".hdr") and page.spec.get("Orientation", 1) != 1:
            note_once(f"{suffix} cannot keep the orientation, so the picture is turned upright.")
            turn_upright(page)
        samples, names = fitted(*merged(page, writer, suffix, options), suffix)
        spec = spec_for(page, samples, names, suffix, options)
        ready.append(
            (
                page.spec,
                spec,
                (samples ^ 0x8000).view(np.int16) if str(spec.format) == "int16" else samples,
            )
        )
    with draft.open("wb") as file:
        name = f"/proc/self/fd/{file.fileno()}"
        for index, (_, spec, samples) in enumerate(ready):
            is_open = (
                writer.open(name, spec, "AppendSubimage")
                if index
                else writer.open(name, tuple(each[1] for each in ready))
                if ready[1:]
                else writer.open(name, spec)
            )
            if not (is_open and writer.write_image(np.ascontiguousarray(samples))):
                raise OSError(writer.geterror())
        if not writer.close():
            raise OSError(writer.geterror())
    keep_or_tell(ready[0][0], source, draft, options)


def keep_or_tell(old: Any, source: Path, draft: Path, options: Options) -> None:
    """Reading the draft back also shows that all of it was written."""
    suffix, theirs = draft.suffix.lower(), list(png.chunks_of(source))
    if suffix == ".png":
        own = [c for c in png.chunks_of(draft) if c[0] in png.PIXELS or not theirs]
        kept = png.LOOK + (() if options.strip else png.WORDS)
        added = [chunk for chunk in theirs if chunk[0] in kept]
        if not theirs and (profile := old.get("ICCProfile")) is not None:
            own, added = [c for c in own if c[0] != b"sRGB"], [png.profile_chunk(bytes(profile))]
        png.write_chunks(draft, own, added)
    elif lost := [kind.decode() for kind, _ in theirs if kind in png.LOOK[:5]]:
        note_once(f"The colour chunks {', '.join(lost)} cannot be kept in {suffix}.")
    if any(kind == b"acTL" for kind, _ in theirs):
        note_once("Only the first picture of the animation can be kept.")
    try:
        new = [page.spec for page in read_pages(draft)][0]
    except Failure as failure:
        raise OSError("it could not be written whole") from failure
    if options.strip or (theirs and suffix == ".png"):
        return
    lost = [
        a.name
        for a in old.extra_attribs
        if not re.match(f"{STORAGE}|{LOOK}|dpx:|Software", a.name) and new.get(a.name) is None
    ]
    if lost := [name for name in lost if not (name.startswith("ICCProfile") and suffix == ".png")]:
        note_once(f"The metadata {', '.join(lost)} cannot be kept in {suffix}.")
    with source.open("rb") as file:
        head = file.read(1 << 20)
    for name in (name for name, pattern in PACKETS.items() if re.search(pattern, head)):
        note_once(f"The {name} cannot be kept whole.")
