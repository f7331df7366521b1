"""A filter that is fed a frame at a time."""

import ctypes
import functools
import threading
from typing import Any, Generic, TypeVar

from ._arrays import Kind, Traits, kind_of
from ._camera import Camera
from ._job import Job, place_of
from ._library import WAIT, Value, check, lib
from ._natures import NATURES, Nature
from ._running import Boxes, read

Array = TypeVar("Array")


class Filter(Generic[Array]):
    """A filter that keeps its window in time: call it with each frame, then flush() it.

    It has the name and the arguments of one of the functions, and its element's defaults.

    >>> stream = cf.Filter("denoise")
    >>> clean = [stream(frame) for frame in frames]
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
        self._nature = NATURES.get(name) or Nature(name)
        self._options = (layout, backend, transfer)
        self._parameters: dict[str, Value | Camera] = {}
        self._job: Job | None = None
        self._traits: tuple[Traits, ...] = ()
        self._like: Any = None
        self._lock = threading.Lock()
        self.set(**parameters)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._job:
            raise TypeError("A Filter can only be pickled before its first frame.")
        given: dict[str, Any] = dict(self._parameters)
        given["layout"], given["backend"], given["transfer"] = self._options
        return functools.partial(type(self), self._nature.name, **given), ()

    def set(self, **parameters: Value | Camera) -> None:
        """Changes parameters from the next frame on. If one is refused, none changes."""
        with self._lock:
            changed = self._parameters | parameters
            self._nature.open("cpu").set_all(self._nature.for_library(changed))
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
            handle = self._job.handle if self._job else self._nature.open("cpu")
            check(lib.cudafilters_reading(handle.pointer, name.encode(), ctypes.byref(value)))
        return value.value

    def _job_for(self, traits: tuple[Traits, ...]) -> Job:
        job = self._job
        if job and traits[0][-1] != job.form.gpu:
            raise ValueError("A Filter's frames must all be on one device, that of its first.")
        if not job or traits != self._traits:
            handle = (
                job.handle if job else self._nature.open(place_of(traits[0][-1], self._options[1]))
            )
            job = Job(self._nature, traits, self._options, handle)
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
