"""From two raw cameras and their calibration to a preview, depth or points. See `rig-preview`."""

import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from frames import from_sample, numbers_in_caps
from recipe import Gst, pull_samples, set_property, wait_for_end

POINT = np.dtype([("place", "<f4", 3), ("color", "u1", 3)])
PLY_HEADER = """ply
format binary_little_endian 1.0
comment metres; x to the right, y down and z ahead of the left camera
element vertex {}
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
end_header
"""
TO_FILE = "filesink name=output"
# pngenc keeps 16 bits only when they are big-endian.
DEPTH_ENDINGS = {
    ".mkv": f"avenc_ffv1 ! matroskamux ! {TO_FILE}",
    ".png": "videoconvert dither=none ! video/x-raw,format=GRAY16_BE ! pngenc snapshot=true ! "
    + TO_FILE,
}


def ending_for(job: str, output: Path) -> str:
    """What follows the rectifier."""
    kind = output.suffix.lower()
    matcher = "cudastereo name=matcher"
    if job == "cloud":
        return (
            "tee name=views ! queue ! videoconvert ! video/x-raw,format=RGB ! "
            "appsink name=colors sync=false max-buffers=1 "
            f"views. ! queue ! {matcher} output=depth min-confidence=0.5 ! "
            "appsink name=sink sync=false max-buffers=1"
        )
    if job == "depth":
        if kind not in DEPTH_ENDINGS:
            sys.exit(f'16-bit depth does not fit "{output}"; end its name in .mkv or .png.')
        return f"{matcher} output=depth ! {DEPTH_ENDINGS[kind]}"
    shown = f"{matcher} output=color ! videoconvert ! "
    if str(output) == "-":
        return shown + "autovideosink"
    muxer = "matroskamux" if kind == ".mkv" else "mp4mux"
    return shown + f"x264enc pass=qual quantizer=18 bitrate=100000 ! {muxer} ! {TO_FILE}"


def build(views: list[str], ending: str) -> Any:
    are_cameras = [Path(view).is_char_device() for view in views]
    sources = (
        f"{'v4l2src' if is_camera else 'filesrc'} name={side} ! decodebin ! "
        f"videoconvert ! queue ! pack.{side}"
        for side, is_camera in zip(("left", "right"), are_cameras, strict=True)
    )
    pipeline = Gst.parse_launch(
        f"cudastereopack name=pack ! cudarectify name=rectifier ! {ending} {' '.join(sources)}"
    )
    for side, view, is_camera in zip(("left", "right"), views, are_cameras, strict=True):
        pipeline.get_by_name(side).set_property("device" if is_camera else "location", view)
    return pipeline


def save_cloud(pipeline: Any, path: str) -> None:
    samples = pull_samples(pipeline)
    sample = next(samples, None) or sys.exit("The two inputs have no frames of the same time.")
    camera = numbers_in_caps(sample)
    unit = pipeline.get_by_name("matcher").get_property("depth-unit")
    metres = from_sample(sample) * unit / 1000
    colors = from_sample(pipeline.get_by_name("colors").emit("pull-sample"))
    y, x = np.nonzero(metres)
    rays = [
        (x - camera["center-x"]),
        (y - camera["center-y"]),
        np.full(x.size, camera["focal-length"]),
    ]
    points = np.empty(x.size, POINT)
    points["place"] = (np.array(rays) * metres[y, x] / camera["focal-length"]).T
    points["color"] = colors[y, x]
    Path(path).write_bytes(PLY_HEADER.format(x.size).encode() + points.tobytes())


def main() -> None:
    job, *words = sys.argv[1:]
    settings = [word for word in words[4:] if re.match(r"[a-z0-9-]+=", word)]
    left, right, *calibrations, name = (word for word in words if word not in settings)
    output = Path(name)
    pipeline = build([left, right], ending_for(job, output))
    elements = [pipeline.get_by_name(name) for name in ("rectifier", "matcher", "pack")]
    for key, path in zip(("calibration", "second-calibration"), calibrations, strict=False):
        elements[0].set_property(f"{key}-location", path)
    for setting in settings:
        key, _, value = setting.partition("=")
        if key == "output":
            sys.exit("The recipe's name chooses the output.")
        set_property(elements, key, value)
    if str(output) == "-" and job == "preview":
        wait_for_end(pipeline)
        return
    try:
        with tempfile.TemporaryDirectory(dir=output.parent) as folder:
            draft = f"{folder}/draft"
            if job == "cloud":
                save_cloud(pipeline, draft)
            else:
                pipeline.get_by_name("output").set_property("location", draft)
                wait_for_end(pipeline)
                pipeline.set_state(Gst.State.NULL)
            os.replace(draft, output)
    except OSError as error:
        sys.exit(f'Cannot write "{output}": {error.strerror}.')


if __name__ == "__main__":
    main()
