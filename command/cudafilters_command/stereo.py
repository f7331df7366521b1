"""The stereo recipes. They also take cameras, show windows, and save a first frame."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .elements import Gst, GstVideo, Step, make, our_elements, set_properties
from .ffmpeg import attempt
from .media import probe_file
from .options import Options, parse, parser_for, path_or_pipe
from .output import is_folder, replacing
from .report import Failure
from .source import STILLS
from .video import filter_video, opened

CALIBRATIONS = (".yaml", ".yml", ".xml", ".conf", ".ini", ".txt")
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


def samples_of(sample: Any, kind: str, channels: int) -> NDArray[Any]:
    info, buffer = GstVideo.VideoInfo.new_from_caps(sample.get_caps()), sample.get_buffer()
    stride = (GstVideo.buffer_get_video_meta(buffer) or info).stride[0]
    size = np.dtype(kind).itemsize
    return np.ndarray(
        (info.height, info.width, channels),
        kind,
        buffer.extract_dup(0, buffer.get_size()),
        strides=(stride, channels * size, size),
    )


def write_cloud(depth: Any, views: Any, unit: float, draft: Path) -> None:
    camera = depth.get_caps().get_structure(0)
    metres = samples_of(depth, "<u2", 1)[..., 0] * unit / 1000
    rgb = Gst.Caps.from_string("video/x-raw, format=RGB")
    colors = samples_of(GstVideo.video_convert_sample(views, rgb, Gst.CLOCK_TIME_NONE), "u1", 3)
    y, x = np.nonzero(metres)
    focal, center_x, center_y = map(camera.get_value, ("focal-length", "center-x", "center-y"))
    rays = np.array([(x - center_x) / focal, (y - center_y) / focal, np.ones(x.size)])
    points = np.empty(x.size, POINT)
    points["place"], points["color"] = (rays * metres[y, x]).T, colors[y, x]
    draft.write_bytes(PLY_HEADER.format(x.size).encode() + points.tobytes())


def write_png(sample: Any, is_color: bool, draft: Path) -> None:
    samples = samples_of(sample, "u1", 4) if is_color else samples_of(sample, "<u2", 1)
    samples.tofile(draft.with_name("raw"))
    height, width, _ = samples.shape
    raw = f"-f rawvideo -pix_fmt {'rgba' if is_color else 'gray16le'} -s {width}x{height} -i raw"
    if reason := attempt([*raw.split(), draft.name], draft.parent):
        raise OSError(reason)


def save_first_frame(
    views: Sequence[Path | None],
    output: Path,
    is_cloud: bool,
    steps: Sequence[Step],
    options: Options,
) -> None:
    matcher, matched = steps[-1], []

    def keep(pad: Any, info: Any) -> Any:
        matched.append(Gst.Sample.new(info.get_buffer().copy_deep(), pad.get_current_caps()))
        return Gst.PadProbeReturn.REMOVE

    matcher.element.get_static_pad("sink").add_probe(Gst.PadProbeType.BUFFER, keep)
    formats = make("capsfilter", caps=Gst.Caps.from_string("video/x-raw, format={GRAY16_LE, RGBA}"))
    with (
        replacing(output, ".ply" if is_cloud else ".png") as draft,
        opened(views, steps, [formats, make("fakesink")], options, False) as job,
    ):
        sample = job.chain.first_sample()
        if is_cloud:
            write_cloud(sample, matched[0], matcher.element.get_property("depth-unit"), draft)
        else:
            write_png(sample, matcher.given["output"] == "color", draft)


def show(views: Sequence[Path | None], steps: Sequence[Step], options: Options) -> None:
    is_live = any(view and view.is_char_device() for view in views)
    ending = [make("videoconvert"), make("autovideosink", sync=not is_live)]
    with opened(views, steps, ending, options, False) as job:
        job.chain.play(lambda: None)


def divide(job: str, words: list[str]) -> tuple[list[str], list[str], str, list[str]]:
    """The views, the words that follow them, the output and the properties."""
    least = {"stereo-depth": 2, "stereo-preview": 2, "stereo-pair": 4}.get(job, 3)
    settings = [word for word in words[least:] if re.match(r"[a-z0-9_-]+=", word)]
    *given, output = words[:least] + [word for word in words[least:] if word not in settings]
    if not least - 1 <= len(given) <= (4 if job.startswith("rig-") else least - 1):
        raise Failure(f'"{output}" is not property=value.')
    is_packed = least == 2 or (
        least == 3 and (len(given) == 2 or given[1].lower().endswith(CALIBRATIONS))
    )
    return given[: 2 - is_packed], given[2 - is_packed :], output, settings


def steps_for(job: str, views: int, others: list[str], settings: list[str]) -> list[Step]:
    our_elements()
    names = (
        ["cudastereopack"] * (views == 2)
        + ["cudarectify"] * job.startswith("rig-")
        + ["cudastereo"]
    )
    steps = [Step(name, make(name)) for name in names]
    if job.startswith("rig-") and any(word.startswith("output=") for word in settings):
        raise Failure("The recipe's name chooses the output.")
    own = [f"output={'depth' if job.endswith(('depth', 'cloud')) else 'color'}"]
    own += ["min-confidence=0.5"] * job.endswith("cloud")
    if job.startswith("rig-"):
        own += map("{}-location={}".format, ("calibration", "second-calibration"), others)
    for word in own + settings:
        set_properties(steps, word)
    if steps[-1].given["output"] == "all":
        raise Failure("output=all has no video format. Use pipelines/rig-cloud.")
    return steps


def check_width(views: Sequence[Path | None], width: str) -> None:
    if not re.fullmatch("[0-9]+", width):
        raise Failure("WIDTH must be a whole number.")
    for view in (view for view in views if view and view.is_file()):
        if (own := probe_file(view).get("width")) != int(width):
            raise Failure(f'"{view}" is {own} pixels wide, and not {width}.')


def main() -> None:
    job, *given = sys.argv[1:]
    options, words = parse(parser_for(f"{job} ...", __doc__), given)
    names, others, name, settings = divide(job, words)
    views = [path_or_pipe(word) for word in names]
    steps = steps_for(job, len(views), others, settings)
    if job == "stereo-pair":
        check_width(views, others[0])
    output, to_folder = Path(name), is_folder(name)
    is_color = steps[-1].given["output"] == "color"
    if name == "-" and job not in ("rig-cloud", "stereo-depth"):
        show(views, steps, options)
    elif job in ("rig-cloud", "stereo-depth") or (
        output.suffix.lower() == ".png" and not to_folder
    ):
        save_first_frame(views, output, job == "rig-cloud", steps, options)
    elif (
        to_folder
        or output.suffix.lower() == ".mkv"
        or (is_color and output.suffix.lower() not in STILLS)
    ):
        filter_video(views, output, to_folder, steps, options)
    else:
        raise Failure(f'The result does not fit "{output}". End its name in .mkv or .png.')
