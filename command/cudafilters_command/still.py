"""Filtering a still, or a folder of them, through the library."""

import collections
import contextlib
import itertools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cudafilters
import numpy as np

from .elements import Step, names_places
from .foreign import through_gstreamer
from .options import Options
from .output import filling, replacing
from .pages import JPEG, TYPES_HELD, Page, read_pages, turn_upright, write_pages
from .report import Failure, Progress, note_once
from .source import part_of, stills_in
from .tones import Image

LIBRARY_NAMES = {"median3d": "median"}


def filter_for(step: Step, suffix: str) -> "cudafilters.Filter[Image]":
    given = {key.replace("-", "_"): value for key, value in step.given.items()}
    is_disparity = step.name == "cudastereo" and given.get("output") not in ("color", "all")
    if step.name == "cudastereocost" or (is_disparity and "float32" not in TYPES_HELD[suffix]):
        raise Failure(f"The numbers of {step.name} do not fit {suffix}. Disparity fits .exr.")
    for name in "post_messages", "qos", "name":
        if given.pop(name, None):
            note_once(f"{name.replace('_', '-')} has no effect on stills.")
    backend, card = given.pop("backend", "auto"), given.pop("cuda_device_id", -1)
    name = step.name.removeprefix("cuda")
    place = f"cuda:{card}" if card >= 0 and backend != "cpu" else backend
    return cudafilters.Filter(LIBRARY_NAMES.get(name, name), backend=place, **given)


def through(step: Step, pages: Iterable[Page], suffix: str, is_clip: bool) -> Iterator[Page]:
    """Pages follow each other in time if they are a clip, or if the step counts frames."""
    stream, waiting = filter_for(step, suffix), collections.deque[Page]()

    def done(results: Iterable[Image | None]) -> Iterator[Page]:
        for result in (result for result in results if result is not None):
            page = waiting.popleft()
            page.samples = np.atleast_3d(result)
            yield page

    for page in pages:
        if waiting and (not page.places or page.samples.shape != waiting[-1].samples.shape):
            yield from done(stream.flush())
        if not page.places:
            yield page
            continue
        waiting.append(page)
        yield from done([stream(page.samples)])
        if not is_clip and not {"frames", "detections-location"} & step.given.keys():
            yield from done(stream.flush())
    yield from done(stream.flush())


def prepared(page: Page, steps: Sequence[Step], options: Options) -> Page:
    if options.upright:
        turn_upright(page)
    elif page.spec.get("Orientation", 1) != 1 and names_places(steps):
        note_once("The input is rotated, and the elements see it as it is stored. See --upright.")
    if page.samples.dtype == np.float32:
        page.samples[..., :3] *= options.gain
    elif options.gain != 1:
        note_once("--gain has no effect on a picture of integers.")
    return page


def compared(page: Page) -> Page:
    before, half = page.channels[..., page.places], page.channels.shape[1] // 2
    if before.shape != page.samples.shape:
        raise Failure("--compare needs elements that keep the size and the format.")
    page.samples[:, :half] = before[:, :half]
    return page


def filtered(
    pages: Iterable[Page], steps: Sequence[Step], options: Options, suffix: str, is_clip: bool
) -> Iterator[Page]:
    pages = (prepared(page, steps, options) for page in pages)
    own = list(itertools.takewhile(lambda step: step.is_ours, steps))
    for step in own:
        pages = through(step, pages, suffix, is_clip)
    if rest := steps[len(own) :]:
        pages = (through_gstreamer(rest, page) for page in pages)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note_once(str(message))
            yield from map(compared, pages) if options.compare else pages
    except (TypeError, ValueError, OSError, MemoryError, RuntimeError) as error:
        raise Failure(str(error)) from error


def check_options(suffix: str, options: Options) -> None:
    if suffix not in TYPES_HELD:
        raise Failure(f"A still is one of {', '.join(TYPES_HELD)}, and not {suffix}.")
    if options.codec or (options.lossless and suffix in (*JPEG, ".hdr")):
        raise Failure(
            "A picture's codec follows its name, and only PNG, TIFF, DPX and EXR are lossless."
        )
    if suffix not in JPEG:
        options.note_unused(f"on {suffix}", "quality")


def filter_still(path: Path, output: Path, steps: Sequence[Step], options: Options) -> None:
    suffix = (output.suffix or path.suffix).lower()
    with replacing(output, suffix) as draft:
        check_options(suffix, options)
        options.note_unused("on a still", "format", "rate", "start", "duration")
        write_pages(filtered(read_pages(path), steps, options, suffix, False), path, draft, options)


def first_page(path: Path) -> Page:
    first, *others = itertools.islice(read_pages(path), 2)
    if others:
        note_once("Only the first page of each still in a folder can be kept.")
    return first


def filter_sequence(folder: Path, output: Path, steps: Sequence[Step], options: Options) -> None:
    stills = part_of(stills_in(folder), options)
    suffix = f".{options.format}" if options.format else stills[0].suffix
    check_options(suffix.lower(), options)
    if options.start and any(step.given.get("detections-location") for step in steps):
        raise Failure("From a folder to a folder, detections-location needs the first still too.")
    if not options.trims:
        options.note_unused("from a folder to a folder", "rate")
    pages = filtered(map(first_page, stills), steps, options, suffix.lower(), True)
    with filling(output) as drafts, contextlib.closing(Progress(len(stills))) as progress:
        for count, (still, page) in enumerate(zip(stills, pages, strict=True), 1):
            write_pages([page], still, drafts / (still.stem + suffix), options)
            progress.show(count, count)
