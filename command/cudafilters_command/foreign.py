"""A still through elements of other plugins, such as a detector, and through what follows them."""

from collections.abc import Sequence

import numpy as np

from .chain import link, with_converters
from .elements import Gst, Step, make
from .pages import Page
from .report import Failure, note_once
from .tones import converted


def through_gstreamer(steps: Sequence[Step], page: Page) -> Page:
    """As 8-bit RGB, which all such elements take. Alpha stays as it is."""
    if page.samples.dtype == np.float32 or not page.places:
        raise Failure(f"{steps[0].name} only takes pictures of 8 or 16 bits.")
    height, width, count = page.samples.shape
    colors = page.samples[..., :3]
    before = np.full((height, width, 4), 255, np.uint8)
    before[..., :3] = converted(colors, "uint8")
    caps = Gst.Caps.from_string(
        f"video/x-raw, format=RGBx, width={width}, height={height}, framerate=25/1"
    )
    source = make("appsrc", caps=caps, format=Gst.Format.TIME)
    sink = make("appsink", caps=caps, sync=False)
    elements = [source]
    for step in steps:
        elements += [step.element] if step.is_ours else with_converters(step)
    elements.append(sink)
    pipeline = Gst.Pipeline()
    for element in elements:
        pipeline.add(element)
    try:
        link(elements)
        pipeline.set_state(Gst.State.PLAYING)
        frame = Gst.Buffer.new_wrapped(before.tobytes())
        frame.pts = 0
        source.emit("push-buffer", frame)
        source.emit("end-of-stream")
        kinds = Gst.MessageType.WARNING | Gst.MessageType.ERROR | Gst.MessageType.ASYNC_DONE
        while message := pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, kinds):
            if message.type == Gst.MessageType.ERROR:
                raise Failure(message.parse_error()[0].message)
            if message.type == Gst.MessageType.ASYNC_DONE:
                break
            note_once(message.parse_warning()[0].message)
        if not (sample := sink.emit("pull-sample")):
            raise Failure("No frame came out of the elements.")
        data = sample.get_buffer().extract_dup(0, before.nbytes)
    finally:
        pipeline.set_state(Gst.State.NULL)
        for element in elements:
            pipeline.remove(element)

    if page.samples.dtype != np.uint8:
        note_once(f"{steps[0].name} takes 8 bits, so the picture keeps no more.")
    after = np.frombuffer(data, np.uint8).reshape(before.shape)[..., : min(count, 3)]
    colors[...] = converted(after, colors.dtype.name)
    return page
