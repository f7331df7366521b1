"""The filters as functions, and as an object that is fed a frame at a time."""

import ctypes
import os
import textwrap
import threading
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar, overload

from ._arrays import Kind, Traits, kind_of
from ._camera import Camera
from ._job import Job, Options, parameters_for, place_of
from ._library import WAIT, Handle, Value, check, lib, parameters_of

Array = TypeVar("Array")
Function = TypeVar("Function", bound=Callable[..., Any])
Boxes = Sequence[Sequence[float]] | None

JOBS_KEPT = 8
OPTIONS = """\
layout: The array's axes: H, W and any of C, N for a batch and T for time, such as "NCHW".
    Without it, (H, W) or (H, W, C).
backend: "auto", "cuda", a card such as "cuda:1", or "cpu", for an array that is not on a GPU.
"""


class Recent(threading.local):
    """A thread's latest jobs, with their memory, so that a loop neither allocates nor plans."""

    def __init__(self) -> None:
        self.jobs: dict[object, Job] = {}


recent = Recent()


def release_memory() -> None:
    """Frees the working memory that the functions keep for this thread's latest calls."""
    recent.jobs.clear()


os.register_at_fork(after_in_child=release_memory)


def read(arrays: tuple[Any, ...]) -> tuple[Kind, tuple[Traits, ...], list[int], object]:
    kind = kind_of(arrays[0].__class__)
    if len(arrays) == 1:
        own, address, held = kind.read(arrays[0])
        return kind, (own,), [address], held
    if type(kind_of(arrays[1].__class__)) is not type(kind):
        raise TypeError(
            f"Both views must be of one kind, not {' and '.join(type(a).__name__ for a in arrays)}."
        )
    traits, addresses, both = zip(*map(kind.read, arrays), strict=True)
    return kind, traits, list(addresses), both


def run(
    name: str,
    arrays: tuple[Any, ...],
    options: Options,
    parameters: dict[str, Any],
    boxes: Boxes = None,
) -> Any:
    kind, traits, addresses, _held = read(arrays)
    jobs, key = recent.jobs, (name, traits, options)
    if not (job := jobs.get(key)):
        job = jobs[key] = Job(name, traits, options)
        if len(jobs) > JOBS_KEPT:
            del jobs[next(iter(jobs))]
    if "T" not in job.axes and name in ("median", "denoise"):
        parameters.setdefault("frames", 1)
    if parameters != job.parameters:
        job.configure(parameters)
    if name == "redact":
        job.set_boxes(boxes)
    make = kind.make_like if job.output_is_like_input else kind.make
    result, address = make(arrays[0], job.shape, job.type)
    gpu = job.form.gpu
    addresses.append(address)
    job.apply(addresses, WAIT if gpu is None else kind.stream(gpu))
    return job.finish(kind, arrays[0], result)


def documented(name: str) -> Callable[[Function], Function]:
    """Adds the filter's parameters to a docstring, from the table that its element has too."""

    def document(function: Function) -> Function:
        lines = [
            textwrap.fill(
                f"{key}={p.default!r}: {p.meaning}. It takes {p.allowed}.",
                88,
                subsequent_indent="    ",
            )
            for key, p in parameters_of(name).items()
            if key != "layout"
        ]
        own = textwrap.dedent("    " + (function.__doc__ or "")).strip()
        function.__doc__ = f"{own}\n\n{OPTIONS}" + "\n".join(lines)
        return function

    return document


@documented("blur")
def blur(
    image: Array, *, layout: str | None = None, backend: str = "auto", **parameters: Value
) -> Array:
    """A box or a Gaussian blur. Of four integer channels, the last is straight alpha."""
    result: Array = run("blur", (image,), (layout, backend, None), parameters)
    return result


@documented("median")
def median(
    image: Array, *, layout: str | None = None, backend: str = "auto", **parameters: Value
) -> Array:
    """The exact median or any percentile, also in time if the layout has a T. NaN sorts last."""
    result: Array = run("median", (image,), (layout, backend, None), parameters)
    return result


@documented("nlm")
def nlm(
    image: Array, *, layout: str | None = None, backend: str = "auto", **parameters: Value
) -> Array:
    """Non-local means: quicker than denoise(), and not as good."""
    result: Array = run("nlm", (image,), (layout, backend, None), parameters)
    return result


@documented("denoise")
def denoise(
    image: Array, *, layout: str | None = None, backend: str = "auto", **parameters: Value
) -> Array:
    """Measures a camera's noise and removes it, following motion if the layout has a T."""
    result: Array = run("denoise", (image,), (layout, backend, None), parameters)
    return result


@documented("flare")
def flare(
    image: Array,
    *,
    layout: str | None = None,
    backend: str = "auto",
    transfer: str | None = None,
    **parameters: Value,
) -> Array:
    """A lens flare from every bright pixel.

    transfer: How samples stand for light: "linear", "srgb", "bt709", "pq" or "hlg".
        Without it, floats are linear and integers sRGB.
    """
    result: Array = run("flare", (image,), (layout, backend, transfer), parameters)
    return result


@documented("redact")
def redact(
    image: Array,
    boxes: Boxes = None,
    *,
    layout: str | None = None,
    backend: str = "auto",
    transfer: str | None = None,
    **parameters: Value,
) -> Array:
    """Hides zones, and boxes of (x, y, width, height) in pixels, in every frame of the array."""
    result: Array = run("redact", (image,), (layout, backend, transfer), parameters, boxes)
    return result


def halves(pair: Any, layout: str | None) -> tuple[Any, Any]:
    axis = (layout or "HW").index("W")
    before, width = (slice(None),) * axis, pair.shape[axis] // 2
    return pair[(*before, slice(width))], pair[(*before, slice(width, None))]


@overload
def rectify(
    image: Array,
    right: None = None,
    *,
    layout: str | None = None,
    backend: str = "auto",
    **parameters: Value,
) -> Array: ...
@overload
def rectify(
    image: Array,
    right: Array,
    *,
    layout: str | None = None,
    backend: str = "auto",
    **parameters: Value,
) -> tuple[Array, Array]: ...
@documented("rectify")
def rectify(
    image: Any,
    right: Any = None,
    *,
    layout: str | None = None,
    backend: str = "auto",
    **parameters: Value,
) -> Any:
    """Undistorts an image, or rectifies a left and a right view and returns both."""
    result = run(
        "rectify",
        (image,) if right is None else (image, right),
        (layout, backend, None),
        parameters,
    )
    return result if right is None else halves(result, layout)


@documented("stereo")
def stereo(
    left: Array,
    right: Array,
    *,
    layout: str | None = None,
    backend: str = "auto",
    camera: Camera | None = None,
    **parameters: Value,
) -> Array:
    """The left view's disparity in pixels, as float32 with NaN where there is none.

    Depth and confidence, from 0 to 1, are float32 too. Views of floats range from 0 to 1.

    camera: From camera(). With it, depth is in metres, and output="points" gives (H, W, 3):
        x to the right, y down and z ahead of the left camera.
    """
    result: Array = run(
        "stereo", (left, right), (layout, backend, None), parameters | {"camera": camera}
    )
    return result


@documented("stereocost")
def cost_volume(
    left: Array,
    right: Array,
    *,
    layout: str | None = None,
    backend: str = "auto",
    **parameters: Value,
) -> Array:
    """The cost of each disparity at each pixel of the left view, as uint8 of shape (D, H, W)."""
    result: Array = run("stereocost", (left, right), (layout, backend, None), parameters)
    return result


class Filter(Generic[Array]):
    """A filter that keeps its window in time: call it with each frame, then flush() it.

    It has the name and the arguments of one of the functions, and its element's defaults.
    """

    def __init__(
        self,
        name: str,
        *,
        layout: str | None = None,
        backend: str = "auto",
        transfer: str | None = None,
        **parameters: Value | Camera,
    ) -> None:
        self._name = "stereocost" if name == "cost_volume" else name
        self._options = (layout, backend, transfer)
        self._parameters: dict[str, Value | Camera] = {}
        self._job: Job | None = None
        self._traits: tuple[Traits, ...] = ()
        self._like: Any = None
        self._lock = threading.Lock()
        self.set(**parameters)

    def set(self, **parameters: Value | Camera) -> None:
        """Changes parameters from the next frame on. If one is refused, none changes."""
        with self._lock:
            changed = self._parameters | parameters
            Handle(self._name, "cpu").set_all(parameters_for(self._name, changed))
            self._parameters = changed

    def __call__(
        self, frame: Array, right: Array | None = None, *, boxes: Boxes = None
    ) -> Array | None:
        """Takes the next frame, and returns the one `lookahead` frames back, or None till then."""
        kind, traits, addresses, _held = read((frame,) if right is None else (frame, right))
        with self._lock:
            job = self._job_for(traits)
            job.set_boxes(boxes)
            for side, address in zip(job.inputs, addresses, strict=True):
                side.point_at(address)
            result = self._feed(job, kind, frame, job.inputs[0].address)
            self._job, self._traits, self._like = job, traits, frame
            return result

    def flush(self) -> list[Array]:
        """Ends the clip, and returns the frames that were held back."""
        rest = []
        with self._lock:
            while (
                self._job
                and (
                    frame := self._feed(self._job, kind_of(self._like.__class__), self._like, None)
                )
                is not None
            ):
                rest.append(frame)
        return rest

    def reading(self, name: str) -> float:
        """A figure of the latest frame, such as a denoiser's, as its element's messages name it."""
        value = ctypes.c_double()
        with self._lock:
            handle = self._job.handle if self._job else Handle(self._name, "cpu")
            check(lib.cudafilters_reading(handle.pointer, name.encode(), ctypes.byref(value)))
        return value.value

    def _job_for(self, traits: tuple[Traits, ...]) -> Job:
        job = self._job
        if job and traits[0][-1] != job.form.gpu:
            raise ValueError("A Filter's frames must all be on one device, that of its first.")
        if not job or traits != self._traits:
            handle = (
                job.handle if job else Handle(self._name, place_of(traits[0][-1], self._options[1]))
            )
            job = Job(self._name, traits, self._options, handle)
        if job.parameters is not self._parameters:
            job.configure(self._parameters)
        return job

    def _feed(self, job: Job, kind: Kind, like: Any, frames: int | None) -> Array | None:
        made, address = kind.make(like, job.shape, job.type)
        job.output.point_at(address)
        written = ctypes.c_int()
        stream = WAIT if job.form.gpu is None else kind.stream(job.form.gpu)
        check(lib.cudafilters_feed(job.handle.pointer, frames, job.output.address, stream, written))
        result: Array | None = job.finish(kind, like, made) if written else None
        return result
