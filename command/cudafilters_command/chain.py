"""The GStreamer pipeline from the decoders through the elements. No frame passes through Python."""

import itertools
import os
from collections.abc import Callable, Sequence
from typing import Any

from .decoding import Decoder
from .elements import Gst, Step, make
from .report import Failure, note, note_once

FRAMES_QUEUED = 3
POLL = Gst.SECOND // 10


def queue() -> Any:
    """What follows it has a thread of its own."""
    return make("queue", max_size_buffers=FRAMES_QUEUED, max_size_bytes=0, max_size_time=0)


def format_at(pad: Any) -> str:
    return str(pad.get_current_caps().get_structure(0).get_value("format"))


def with_converters(step: Step) -> list[Any]:
    """Another plugin's element may not take the format that reaches it, and must give it back."""
    before, back = make("videoconvert"), make("capsfilter")

    def keep_format(_pad: Any, info: Any) -> Any:
        if info.get_event().type == Gst.EventType.CAPS:
            kept = info.get_event().parse_caps().get_structure(0).copy()
            for name in "width", "height", "framerate", "pixel-aspect-ratio", "interlace-mode":
                kept.remove_field(name)
            back.set_property("caps", Gst.Caps.from_string(kept.to_string()))
        return Gst.PadProbeReturn.OK

    before.get_static_pad("sink").add_probe(Gst.PadProbeType.EVENT_DOWNSTREAM, keep_format)
    return [before, step.element, make("videoconvert"), back]


def link(elements: Sequence[Any]) -> None:
    for first, second in itertools.pairwise(elements):
        if not first.link(second):
            raise Failure(f"{second.get_factory().get_name()} cannot take what comes before it.")


class Chain:
    """With two decoders, the first step is the one that pairs them."""

    def __init__(
        self, decoders: Sequence[Decoder], steps: Sequence[Step], ending: Sequence[Any]
    ) -> None:
        self.decoders, self.sink = decoders, ending[-1]
        self.pipeline = Gst.Pipeline()
        parts = [
            (step, [step.element] if step.is_ours else with_converters(step)) for step in steps
        ]
        self.foreign = [(step, elements[0]) for step, elements in parts if not step.is_ours]
        elements = [*itertools.chain(*(elements for _, elements in parts)), queue(), *ending]
        feeds = [(decoder.element, queue()) for decoder in decoders]
        for element in itertools.chain(elements, *feeds):
            self.pipeline.add(element)
        for (source, buffer), pad in zip(feeds, elements[0].sinkpads, strict=True):
            source.link(buffer)
            buffer.get_static_pad("src").link(pad)
        link(elements)

    def wait_for(self, kind: Any, meanwhile: Callable[[], None] = lambda: None) -> None:
        while True:
            meanwhile()
            if not (message := self.pipeline.get_bus().timed_pop(POLL)):
                continue
            if message.type == kind:
                return
            if message.type == Gst.MessageType.WARNING:
                note_once(message.parse_warning()[0].message)
            elif message.type == Gst.MessageType.ERROR:
                if message.src == self.sink and (details := message.parse_error_details()):
                    number = details.get_value("errno")
                    raise OSError(number, os.strerror(number))
                self.check_inputs()
                raise Failure(message.parse_error()[0].message)

    def first_sample(self) -> Any:
        """Runs until the first frame waits in the sink."""
        self.pipeline.set_state(Gst.State.PAUSED)
        self.wait_for(Gst.MessageType.ASYNC_DONE)
        if not (sample := self.sink.get_property("last-sample")):
            self.check_inputs()
            lack = "The two inputs have no frames of the same time."
            raise Failure(lack if len(self.decoders) > 1 else "No frame came out of the elements.")
        for step, converter in self.foreign:
            own, taken = (format_at(converter.get_static_pad(name)) for name in ("sink", "src"))
            if taken != own:
                note(
                    f"{step.name} does not take {own}, so the pictures go through {taken} and back."
                )
        return sample

    def play(self, meanwhile: Callable[[], None]) -> None:
        """Ctrl-C is how a camera's stream ends, so there it finishes the output."""
        self.pipeline.set_state(Gst.State.PLAYING)
        try:
            self.wait_for(Gst.MessageType.EOS, meanwhile)
            self.check_inputs()
        except KeyboardInterrupt:
            if not any(decoder.source.is_camera for decoder in self.decoders):
                raise
            self.end_inputs()
            self.wait_for(Gst.MessageType.EOS)

    def check_inputs(self) -> None:
        for decoder in self.decoders:
            decoder.check()

    def end_inputs(self) -> None:
        for decoder in self.decoders:
            decoder.end_relays()

    def close(self) -> None:
        """The encoder must have ended, so that no thread waits on a pipe."""
        self.end_inputs()
        self.pipeline.set_state(Gst.State.NULL)
