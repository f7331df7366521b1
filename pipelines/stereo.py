"""The stereo recipes, which also take cameras and show windows. Each names its job first."""

import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
from frames import from_sample, numbers_in_caps
from recipe import Failure, Gst, pull_samples, replacing, run_program, set_property, wait_for_end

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
MUXERS = {".mkv": "matroskamux", ".mp4": "mp4mux", ".mov": "qtmux"}
TO_FILE = "filesink name=output"
# pngenc keeps 16 bits only when they are big-endian.
DEPTH_ENDINGS = {
    ".mkv": f"avenc_ffv1 ! matroskamux ! {TO_FILE}",
    ".png": "videoconvert dither=none ! video/x-raw,format=GRAY16_BE ! pngenc snapshot=true ! "
    + TO_FILE,
}


def ending_for(shows: str, output: Path) -> str:
    """The matcher, and what follows it."""
    kind = output.suffix.lower()
    matcher = "cudastereo name=matcher"
    if shows == "cloud":
        return (
            "tee name=views ! queue ! videoconvert ! video/x-raw,format=RGB ! "
            "appsink name=colors sync=false max-buffers=1 "
            f"views. ! queue ! {matcher} output=depth min-confidence=0.5 ! "
            "appsink name=sink sync=false max-buffers=1"
        )
    matcher += f" output={shows} ! "
    if shows == "all":
        raise Failure("output=all has no video format. Use pipelines/rig-cloud.")
    if str(output) == "-":
        return matcher + "videoconvert ! autovideosink"
    if shows != "color":
        if kind not in DEPTH_ENDINGS:
            raise Failure(f'16-bit numbers do not fit "{output}". End its name in .mkv or .png.')
        return matcher + DEPTH_ENDINGS[kind]
    if kind not in MUXERS:
        raise Failure(f'End the name of "{output}" in {" or ".join(MUXERS)}.')
    encoder = "x264enc pass=qual quantizer=18 bitrate=100000"
    return f"{matcher}videoconvert ! {encoder} ! {MUXERS[kind]} ! {TO_FILE}"


def build(views: list[str], view_caps: str, rest: str) -> Any:
    """From one source of both views, or from one for each."""
    names = ("left", "right") if len(views) == 2 else ("file",)
    are_cameras = [Path(view).is_char_device() for view in views]
    sources = [
        f"{'v4l2src' if is_camera else 'filesrc'} name={name} ! decodebin ! "
        f"videoconvert ! {view_caps} ! queue"
        for name, is_camera in zip(names, are_cameras, strict=True)
    ]
    if len(views) == 2:
        sources = [f"{sources[0]} ! pack.left {sources[1]} ! pack.right cudastereopack name=pack"]
    pipeline = Gst.parse_launch(f"{sources[0]} ! {rest}")
    for name, view, is_camera in zip(names, views, are_cameras, strict=True):
        pipeline.get_by_name(name).set_property("device" if is_camera else "location", view)
    return pipeline


def save_cloud(pipeline: Any, path: Path) -> None:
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
    path.write_bytes(PLY_HEADER.format(x.size).encode() + points.tobytes())


def shown_by(job: str, settings: list[str]) -> str:
    matcher = Gst.ElementFactory.make("cudastereo")
    asked = [set_property([matcher], word)[1] for word in settings if word.startswith("output=")]
    if asked and job.startswith("rig-"):
        raise Failure("The recipe's name chooses the output.")
    return (
        str(asked[-1])
        if asked
        else {"depth": "depth", "cloud": "cloud"}.get(job.partition("-")[2], "color")
    )


def main() -> None:
    job, *words = sys.argv[1:]
    least = 2 if job in ("stereo-depth", "stereo-preview") else 4
    settings = [word for word in words[least:] if re.match(r"[a-z0-9_-]+=", word)]
    *sources, name = words[:least] + [word for word in words[least:] if word not in settings]
    views, others, output = sources[:2], sources[2:], Path(name)
    if len(sources) > (4 if job.startswith("rig-") else least - 1):
        raise Failure(f'"{name}" is not property=value.')
    if job == "stereo-pair" and not re.fullmatch("[0-9]+", others[0]):
        raise Failure("WIDTH must be a whole number.")

    shows = shown_by(job, settings)
    pipeline = build(
        views,
        f"video/x-raw,format=GRAY16_LE,width={others[0]}"
        if job == "stereo-pair"
        else "video/x-raw",
        "cudarectify name=rectifier ! " * job.startswith("rig-")
        + ending_for(shows, Path("depth.png") if job == "stereo-depth" else output),
    )
    elements = [e for name in ("rectifier", "matcher", "pack") if (e := pipeline.get_by_name(name))]
    for key, path in zip(
        ("calibration", "second-calibration"),
        others if job.startswith("rig-") else [],
        strict=False,
    ):
        elements[0].set_property(f"{key}-location", path)
    for setting in settings:
        set_property(elements, setting)
    if name == "-" and not pipeline.get_by_name("output") and shows != "cloud":
        wait_for_end(pipeline)
        return
    with replacing(output) as draft:
        if shows == "cloud":
            save_cloud(pipeline, draft)
        else:
            pipeline.get_by_name("output").set_property("location", str(draft))
            wait_for_end(pipeline)
            pipeline.set_state(Gst.State.NULL)


if __name__ == "__main__":
    run_program(main)
