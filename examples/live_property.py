#!/usr/bin/python3
"""Frames from appsrc, through cudablur, to appsink, with the radius changed while playing."""

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst

SIDE = 32
CENTRE = SIDE // 2 * SIDE + SIDE // 2


def main() -> None:
    Gst.init(None)
    pipeline = Gst.parse_launch(
        "appsrc name=source caps=video/x-raw,format=GRAY8,width=32,height=32,framerate=0/1 ! "
        "cudablur name=blur ! appsink name=sink sync=false"
    )
    source, blur, sink = (pipeline.get_by_name(name) for name in ("source", "blur", "sink"))
    pipeline.set_state(Gst.State.PLAYING)

    pixels = bytearray(SIDE * SIDE)
    pixels[CENTRE] = 255
    for radius in range(4):
        blur.set_property("radius", radius)
        source.emit("push-buffer", Gst.Buffer.new_wrapped(bytes(pixels)))
        buffer = sink.emit("try-pull-sample", 30 * Gst.SECOND).get_buffer()
        print(f"radius {radius}: the white pixel becomes {buffer.extract_dup(CENTRE, 1)[0]}")
    pipeline.set_state(Gst.State.NULL)


if __name__ == "__main__":
    main()
