#!/usr/bin/python3
"""focus_pull.py INPUT OUTPUT.mp4

Starts out of focus and sharpens over two seconds: a blur animated while playing, by GstController.
"""

import sys
from pathlib import Path

from recipe import Gst, GstController, open_file, replacing, run_program, wait_for_end


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    pipeline = open_file(
        sys.argv[1],
        "cudablur name=blur ! videoconvert ! x264enc pass=qual quantizer=18 ! mp4mux ! "
        "filesink name=output",
    )
    blur = pipeline.get_by_name("blur")
    sigma = GstController.InterpolationControlSource(mode=GstController.InterpolationMode.LINEAR)
    sigma.set(0, 16)
    sigma.set(2 * Gst.SECOND, 0)
    blur.add_control_binding(GstController.DirectControlBinding.new_absolute(blur, "sigma", sigma))
    with replacing(Path(sys.argv[2])) as draft:
        pipeline.get_by_name("output").set_property("location", str(draft))
        wait_for_end(pipeline)
        pipeline.set_state(Gst.State.NULL)


if __name__ == "__main__":
    run_program(main)
