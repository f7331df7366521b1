"""Raw frames through GStreamer elements."""

import itertools
from collections.abc import Generator, Iterator, Sequence
from typing import Any

from .elements import Gst, Step
from .pixels import NAMES
from .report import Failure, note

FRAMES_QUEUED = 3
POLL = Gst.SECOND // 50


def build(steps: Sequence[Step], caps: Any) -> tuple[Any, Any, Any]:
    """Another plugin's element may not take the format, so it gets converters around it."""
    source, sink = Gst.ElementFactory.make("appsrc"), Gst.ElementFactory.make("appsink")
    source.set_properties(caps=caps, format=Gst.Format.TIME)
    own = caps.get_structure(0).get_value("format")
    formats = ", ".join(dict.fromkeys([own, *NAMES.values()]))
    sink.set_properties(
        sync=False,
        caps=Gst.Caps.from_string(f"video/x-raw, format={{ {formats} }}"),
        max_buffers=FRAMES_QUEUED,
    )
    elements = [source]
    for step in steps:
        if step.is_ours:
            elements.append(step.element)
            continue
        before, after, back = map(
            Gst.ElementFactory.make, ("videoconvert", "videoconvert", "capsfilter")
        )
        kept = caps.copy().get_structure(0).copy()
        for name in "width", "height", "framerate", "pixel-aspect-ratio", "interlace-mode":
            kept.remove_field(name)
        back.set_property("caps", Gst.Caps.from_string(kept.to_string()))
        elements += [before, step.element, after, back]
    pipeline = Gst.Pipeline()
    for element in [*elements, sink]:
        pipeline.add(element)
    for first, second in itertools.pairwise([*elements, sink]):
        if not first.link(second):
            raise Failure(f"{second.get_factory().get_name()} cannot take what comes before it.")
    return pipeline, source, sink


def read_bus(pipeline: Any) -> None:
    while message := pipeline.get_bus().pop():
        if message.type == Gst.MessageType.WARNING:
            note(message.parse_warning()[0].message)
        elif message.type == Gst.MessageType.ERROR:
            raise Failure(message.parse_error()[0].message)


def note_conversions(steps: Sequence[Step], caps: Any) -> None:
    own = caps.get_structure(0).get_value("format")
    for step in (step for step in steps if not step.is_ours):
        taken = (
            step.element.get_static_pad("sink")
            .get_current_caps()
            .get_structure(0)
            .get_value("format")
        )
        if taken != own:
            note(f"{step.name} does not take {own}, so the pictures go through {taken} and back.")


def filtered(
    steps: Sequence[Step], caps: Any, buffers: Iterator[Any]
) -> Generator[Any, None, None]:
    """Yields the samples that come out."""
    pipeline, source, sink = build(steps, caps)
    pipeline.set_state(Gst.State.PLAYING)
    has_input, is_first = True, True
    try:
        while not sink.get_property("eos"):
            read_bus(pipeline)
            wants_input = has_input and source.get_property("current-level-buffers") < FRAMES_QUEUED
            if sample := sink.emit("try-pull-sample", 0 if wants_input else POLL):
                if is_first:
                    note_conversions(steps, caps)
                is_first = False
                yield sample
            elif wants_input and (buffer := next(buffers, None)):
                source.emit("push-buffer", buffer)
            elif wants_input:
                source.emit("end-of-stream")
                has_input = False
        read_bus(pipeline)
    finally:
        pipeline.set_state(Gst.State.NULL)
