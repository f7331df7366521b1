"""What the Python recipes share."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gi
from command.elements import set_property
from command.output import replacing, run_program
from command.report import Failure

gi.require_version("Gst", "1.0")
gi.require_version("GstController", "1.0")
from gi.repository import Gst, GstController

__all__ = [
    "Failure",
    "Gst",
    "GstController",
    "open_file",
    "pull_samples",
    "replacing",
    "run_program",
    "set_property",
    "wait_for_end",
]

os.environ.setdefault("GST_PLUGIN_PATH", str(Path(__file__).parent.parent / "build" / "plugin"))
Gst.init(None)


def open_file(path: str, rest: str) -> Any:
    """A pipeline that decodes the file's video into the elements described by `rest`."""
    pipeline = Gst.parse_launch(f"filesrc name=file ! decodebin ! videoconvert ! {rest}")
    pipeline.get_by_name("file").set_property("location", path)
    return pipeline


def _culprit(pipeline: Any, source: Any) -> str | None:
    """The file whose reading or decoding `source` is a part of."""
    for name in ("file", "left", "right"):
        reader = pipeline.get_by_name(name)
        if reader and reader.find_property("location"):
            decoder = reader.get_static_pad("src").get_peer().get_parent()
            if source == reader or source.has_as_ancestor(decoder):
                return str(reader.get_property("location"))
    return None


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
    """Ctrl-C is how a camera's stream ends, so there it finishes the output."""
    is_live = pipeline.set_state(Gst.State.PLAYING) == Gst.StateChangeReturn.NO_PREROLL
    while True:
        try:
            if message := pipeline.get_bus().timed_pop(Gst.SECOND // 10):
                if message.type == Gst.MessageType.EOS:
                    return
                _handle(pipeline, message)
        except KeyboardInterrupt:
            if not is_live:
                raise
            pipeline.send_event(Gst.Event.new_eos())
            is_live = False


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
