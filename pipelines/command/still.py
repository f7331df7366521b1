"""Filtering a picture, through the library.

Pillow reads and writes 8 bits, with the profile and the EXIF data. OpenCV has deeper samples."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

os.environ["OPENCV_IO_ENABLE_OPENEXR"] = "1"

import cudafilters
import cv2
import numpy as np
import PIL.Image
import PIL.JpegImagePlugin
import PIL.PngImagePlugin
from numpy.typing import NDArray

from .elements import Step
from .encoding import DEFAULT_QUALITY, Wishes
from .report import Failure, note

Image = NDArray[Any]

JPEG = (".jpg", ".jpeg")
TIFF = (".tif", ".tiff")
FLOAT_ONLY = (".exr", ".hdr")
TYPES_HELD = {
    ".png": ("uint8", "uint16"),
    **dict.fromkeys(JPEG, ("uint8",)),
    **dict.fromkeys(TIFF, ("uint8", "uint16", "float32")),
    **dict.fromkeys(FLOAT_ONLY, ("float32",)),
}
LIBRARY_NAMES = {"median3d": "median"}
KNEE = 0.5  # light below this is shown as it is


@dataclass
class Still:
    samples: Image
    """Gray, RGB or RGBA."""
    extras: dict[str, Any] = field(default_factory=dict)
    """As Pillow saves them."""
    is_gray_with_alpha: bool = False


def swap_red_and_blue(samples: Image) -> Image:
    return samples if samples.ndim == 2 else samples[..., [2, 1, 0, 3][: samples.shape[2]]]


def extras_of(picture: Any) -> dict[str, Any]:
    extras = {
        key: picture.info[key] for key in ("icc_profile", "dpi", "comment") if picture.info.get(key)
    }
    exif = picture.getexif()
    if picture.format != "TIFF" and exif:
        extras["exif"] = exif
    if picture.format in ("JPEG", "MPO") and picture.mode == "RGB":
        extras["subsampling"] = PIL.JpegImagePlugin.get_sampling(picture)
    if picture.format == "PNG" and picture.text:
        extras["pnginfo"] = PIL.PngImagePlugin.PngInfo()
        for key, text in picture.text.items():
            extras["pnginfo"].add_text(key, text)
    return extras


def load(path: Path) -> Still:
    cv2.setLogLevel(0)
    data = path.read_bytes()
    deep: Any = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED) if data else None
    is_deep = deep is not None and deep.dtype != np.uint8
    try:
        picture = PIL.Image.open(io.BytesIO(data))
        if getattr(picture, "n_frames", 1) > 1:
            note("Only the first of its pictures can be kept.")
        if is_deep:
            return Still(swap_red_and_blue(deep), extras_of(picture))
        has_alpha = "A" in picture.mode or "transparency" in picture.info
        mode = "RGBA" if has_alpha else "L" if picture.mode in ("L", "1") else "RGB"
        extras = extras_of(picture)
        if picture.mode == "CMYK":
            note("CMYK and its profile cannot be kept, so the picture becomes RGB.")
            extras.pop("icc_profile", None)
        return Still(np.asarray(picture.convert(mode)), extras, picture.mode == "LA")
    except (OSError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        if is_deep:
            return Still(swap_red_and_blue(deep))
        raise Failure(
            f'Cannot use "{path}" as a picture: {str(error).partition(" <")[0]}.'
        ) from error


def converted(samples: Image, kind: str) -> Image:
    """Floats are linear light with premultiplied alpha, and integers sRGB with straight alpha."""
    was_float = samples.dtype == np.float32
    values = (
        np.nan_to_num(samples) if was_float else samples / np.float32(np.iinfo(samples.dtype).max)
    )
    has_alpha = values.ndim == 3 and values.shape[2] == 4
    color, alpha = (values[..., :3], values[..., 3:]) if has_alpha else (values, np.float32(1))
    if kind == "float32":
        color[...] = alpha * np.where(
            color <= 0.04045, color / 12.92, ((color + 0.055) / 1.055) ** 2.4
        )
        return values
    if was_float:
        light = np.clip(color / np.maximum(alpha, 1e-6), 0, 1e3)
        light = np.where(light < KNEE, light, 1 - (1 - KNEE) * np.exp((KNEE - light) / (1 - KNEE)))
        color[...] = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    result: Image = np.rint(values.clip(0, 1) * np.iinfo(kind).max).astype(kind)
    return result


def fit(samples: Image, suffix: str) -> Image:
    """To what the output's kind of file can hold."""
    held = TYPES_HELD[suffix]
    if samples.dtype.name not in held:
        kind = held[0] if samples.dtype == np.float32 else held[-1]
        if kind != "float32":
            how = "tone-mapped" if samples.dtype == np.float32 else "cut"
            note(f"{suffix} cannot hold {samples.dtype.name}, so the picture is {how} to 8 bits.")
        samples = converted(samples, kind)
    if suffix in (*JPEG, ".hdr") and samples.shape[2:] == (4,):
        note(f"Alpha cannot be kept in {suffix}.")
        samples = samples[..., :3]
    return samples


def save(still: Still, draft: Path, wishes: Wishes) -> None:
    samples = fit(still.samples, draft.suffix)
    if samples.dtype == np.uint8:
        picture = PIL.Image.fromarray(np.ascontiguousarray(samples))
        quality = 100 - (DEFAULT_QUALITY if wishes.quality is None else wishes.quality) ** 2 // 64
        chosen: dict[str, Any] = {"quality": quality} if draft.suffix in JPEG else {}
        (
            picture.convert("LA")
            if still.is_gray_with_alpha and picture.mode == "RGBA"
            else picture
        ).save(draft, **still.extras, **chosen)
        return
    for key, name in ("icc_profile", "ICC profile"), ("exif", "EXIF data"), ("pnginfo", "text"):
        if key in still.extras:
            note(f"The {name} cannot be kept with more than 8 bits.")
    # OpenCV would store three floats in a TIFF as LogLuv, which is lossy.
    options = (
        [cv2.IMWRITE_TIFF_COMPRESSION, 1]
        if draft.suffix in TIFF and samples.dtype == np.float32
        else []
    )
    draft.write_bytes(cv2.imencode(draft.suffix, swap_red_and_blue(samples), options)[1])


def apply(step: Step, samples: Image) -> Image:
    if not step.is_ours:
        raise Failure(f"{step.name} only takes video.")
    name = step.name.removeprefix("cuda")
    given = {
        key.replace("-", "_"): value
        for key, value in step.given.items()
        if key not in ("post-messages", "cuda-device-id", "qos", "name")
    }
    try:
        stream: cudafilters.Filter[Image] = cudafilters.Filter(
            LIBRARY_NAMES.get(name, name), backend=given.pop("backend", "auto")
        )
        stream.set(**given)
        result = stream(samples)
        return stream.flush()[0] if result is None else result
    except (TypeError, ValueError, OSError, MemoryError, RuntimeError) as error:
        raise Failure(str(error)) from error


def filter_still(
    path: Path, draft: Path, steps: Sequence[Step], wishes: Wishes, gain: float
) -> None:
    if wishes.codec or (wishes.lossless and draft.suffix in (*JPEG, ".hdr")):
        raise Failure(
            "A picture's codec follows its name, and only PNG, TIFF and EXR are lossless."
        )
    still = load(path)
    is_light = still.samples.dtype == np.float32
    if is_light:
        (still.samples if still.samples.ndim == 2 else still.samples[..., :3])[...] *= gain
    for step in steps:
        still.samples = apply(step, still.samples)
        makes_numbers = step.name == "cudastereocost" or (
            step.name == "cudastereo" and still.samples.ndim == 2
        )
        if makes_numbers and (
            step.name == "cudastereocost" or "float32" not in TYPES_HELD[draft.suffix]
        ):
            raise Failure(
                f"The numbers of {step.name} do not fit {draft.suffix}. Disparity fits .exr."
            )
    save(still, draft, wishes)
