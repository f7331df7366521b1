"""What the Python recipes share."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstController", "1.0")
from gi.repository import Gst, GstController

__all__ = ["Gst", "GstController", "open_file", "pull_samples", "wait_for_end"]

os.environ.setdefault("GST_PLUGIN_PATH", str(Path(__file__).parent.parent / "build" / "plugin"))
Gst.init(None)


def open_file(path: str, rest: str) -> Any:
    """A pipeline that decodes the file's video into the elements described by `rest`."""
    pipeline = Gst.parse_launch(
        f"filesrc name=file ! decodebin name=decoder ! videoconvert ! {rest}"
    )
    pipeline.get_by_name("file").set_property("location", path)
    return pipeline


def _exit_on_error(pipeline: Any, message: Any) -> None:
    if message and message.type == Gst.MessageType.ERROR:
        pipeline.set_state(Gst.State.NULL)
        reason = message.parse_error()[0].message
        file, decoder = (pipeline.get_by_name(name) for name in ("file", "decoder"))
        if file and (message.src in (file, decoder) or message.src.has_as_ancestor(decoder)):
            reason = f'Cannot use "{file.get_property("location")}" as video: {reason}'
        sys.exit(reason)


def wait_for_end(pipeline: Any) -> None:
    pipeline.set_state(Gst.State.PLAYING)
    ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
    _exit_on_error(pipeline, pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, ends))


def pull_samples(pipeline: Any) -> Iterator[Any]:
    """Plays the pipeline, and yields what reaches its appsink named "sink"."""
    sink = pipeline.get_by_name("sink")
    pipeline.set_state(Gst.State.PLAYING)
    try:
        while True:
            if sample := sink.emit("try-pull-sample", Gst.SECOND // 10):
                yield sample
                continue
            _exit_on_error(pipeline, pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR))
            if sink.get_property("eos"):
                return
    finally:
        pipeline.set_state(Gst.State.NULL)
