"""What the Python recipes share."""

import sys
from collections.abc import Iterator
from typing import Any

import checkout  # noqa: F401
import gi
from cudafilters_command.output import replacing, run_program

gi.require_version("Gst", "1.0")
gi.require_version("GstController", "1.0")
from gi.repository import Gst, GstController

__all__ = [
    "Gst",
    "GstController",
    "open_file",
    "pull_samples",
    "replacing",
    "run_program",
    "wait_for_end",
]

Gst.init(None)


def open_file(path: str, rest: str) -> Any:
    """A pipeline that decodes the file's video into the elements described by `rest`."""
    pipeline = Gst.parse_launch(f"filesrc name=file ! decodebin ! videoconvert ! {rest}")
    pipeline.get_by_name("file").set_property("location", path)
    return pipeline


def _culprit(pipeline: Any, source: Any) -> str | None:
    """The file whose reading or decoding `source` is a part of."""
    reader = pipeline.get_by_name("file")
    decoder = reader and reader.get_static_pad("src").get_peer().get_parent()
    is_reading = reader and (source == reader or source.has_as_ancestor(decoder))
    return str(reader.get_property("location")) if is_reading else None


def _handle(pipeline: Any, message: Any) -> None:
    """Prints what the elements warn of, and exits on an error."""
    if message.type == Gst.MessageType.WARNING:
        warning = message.parse_warning()[0]
        if warning.matches(Gst.stream_error_quark(), warning.code):
            print(warning.message, file=sys.stderr)
    elif message.type == Gst.MessageType.ERROR:
        reason, file = message.parse_error()[0].message, _culprit(pipeline, message.src)
        pipeline.set_state(Gst.State.NULL)
        sys.exit(f'Cannot use "{file}" as video: {reason}' if file else reason)


def wait_for_end(pipeline: Any) -> None:
    pipeline.set_state(Gst.State.PLAYING)
    while True:
        if message := pipeline.get_bus().timed_pop(Gst.SECOND // 10):
            if message.type == Gst.MessageType.EOS:
                return
            _handle(pipeline, message)


def pull_samples(pipeline: Any) -> Iterator[Any]:
    """Plays the pipeline, and yields what reaches its appsink named "sink"."""
    sink = pipeline.get_by_name("sink")
    pipeline.set_state(Gst.State.PLAYING)
    try:
        while True:
            if sample := sink.emit("try-pull-sample", Gst.SECOND // 10):
                yield sample
                continue
            while message := pipeline.get_bus().pop():
                _handle(pipeline, message)
            if sink.get_property("eos"):
                return
    finally:
        pipeline.set_state(Gst.State.NULL)
