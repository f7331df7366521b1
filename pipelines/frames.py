"""NumPy frames through an element: BGR, or gray of 8 or 16 bits."""

import re
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from recipe import Gst, pull_samples, wait_for_end

Image = NDArray[Any]

FRAME_RATE = 25


def from_sample(sample: Any) -> Image:
    structure = sample.get_caps().get_structure(0)
    width, height, form = (structure.get_value(key) for key in ("width", "height", "format"))
    buffer = sample.get_buffer()
    kind = "<u2" if form.endswith("_LE") else "u1"
    rows = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), kind).reshape(height, -1)
    if form.startswith("GRAY"):
        return rows[:, :width]
    if form == "RGBA64_LE":
        return rows[:, : 4 * width].reshape(height, width, 4)
    return rows[:, : len(form) * width].reshape(height, width, -1)[:, :, :3]


def feeding(frames: Sequence[Image], rest: str) -> Any:
    """A pipeline in which the frames wait to go into the elements described by `rest`."""
    height, width = frames[0].shape[:2]
    form = "BGR" if frames[0].ndim == 3 else "GRAY8" if frames[0].itemsize == 1 else "GRAY16_LE"
    pipeline = Gst.parse_launch(
        f"appsrc name=source format=time caps=video/x-raw,format={form},width={width},"
        f"height={height},framerate={FRAME_RATE}/1 ! {rest}"
    )
    source = pipeline.get_by_name("source")
    for index, frame in enumerate(frames):
        rows = np.ascontiguousarray(frame).reshape(height, -1).view(np.uint8)
        buffer = Gst.Buffer.new_wrapped(np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4))).tobytes())
        buffer.pts = index * Gst.SECOND // FRAME_RATE
        buffer.duration = Gst.SECOND // FRAME_RATE
        source.emit("push-buffer", buffer)
    source.emit("end-of-stream")
    return pipeline


def _through(name: str, frames: Sequence[Image], sink: str, properties: dict[str, object]) -> Any:
    formats = "video/x-raw,format={GRAY8,GRAY16_LE,BGR,BGRx}"
    pipeline = feeding(frames, f"{name} name=element ! {formats} ! {sink} name=sink sync=false")
    for key, value in properties.items():
        Gst.util_set_object_arg(pipeline.get_by_name("element"), key.replace("_", "-"), str(value))
    return pipeline


def numbers_in_caps(sample: Any) -> dict[str, float]:
    text = sample.get_caps().to_string()
    return {key: float(value) for key, value in re.findall(r"([\w-]+)=\(double\)([^,]+)", text)}


def run(
    name: str, frames: Sequence[Image], /, **properties: object
) -> tuple[list[Image], dict[str, float]]:
    """Returns the outputs, and what their caps say of the camera."""
    samples = pull_samples(_through(name, frames, "appsink max-buffers=2", properties))
    outputs = [(from_sample(sample), numbers_in_caps(sample)) for sample in samples]
    return [frame for frame, _ in outputs], outputs[-1][1]


def frame_rate(name: str, frames: Sequence[Image], /, **properties: object) -> float:
    """From system memory to system memory, once the first frame has set everything up."""
    pipeline = _through(name, [*frames, frames[0]], "fakesink", properties)
    pipeline.set_state(Gst.State.PAUSED)
    pipeline.get_state(Gst.CLOCK_TIME_NONE)
    start = time.perf_counter()
    wait_for_end(pipeline)
    seconds = time.perf_counter() - start
    pipeline.set_state(Gst.State.NULL)
    return len(frames) / seconds
