"""What a file holds, as FFmpeg tells it, and what one file lacks of another."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from .report import Failure

Fields = dict[str, Any]

FFMPEG = ["ffmpeg", "-v", "error", "-nostdin", "-y"]
UNKNOWN = (None, "unknown", "unspecified", "reserved", "N/A", "0:1", "0/0")

# Tags that describe how a file was written, and so do not apply to the output.
OWN_TAGS = (
    "encoder",
    "major_brand",
    "minor_version",
    "compatible_brands",
    "duration",
    "handler_name",
    "vendor_id",
    "bps",
    "number_of_",
    "_statistics",
)
OWN_SIDE_DATA = (
    "H.26[45] User Data Unregistered",
    "CPB properties",
    "Display Matrix",
    "3x3 displaymatrix",
    "AVPanScan",
    "GOP timecode",
    "QP table",
    "Audio Service",
)


def succeeds(arguments: Sequence[str], folder: Path) -> bool:
    return subprocess.run([*FFMPEG, *arguments], cwd=folder, capture_output=True).returncode == 0


def url_of(path: Path) -> str:
    return f"file:{path.absolute()}"


@dataclass
class Media:
    path: Path
    format: Fields
    streams: list[Fields]
    chapters: list[Fields]
    video: Fields
    """The stream that is filtered, with the side data of its first frame too."""

    def get(self, key: str) -> Any:
        value = self.video.get(key)
        return None if value in UNKNOWN else value

    def side_data(self, kind: str) -> Fields:
        return next(
            (d for d in self.video["side_data_list"] if d["side_data_type"].startswith(kind)), {}
        )

    @property
    def rate(self) -> Fraction:
        """The nominal one, unless that only counts fields or ticks."""
        mean = Fraction(self.get("avg_frame_rate") or self.get("r_frame_rate") or 25)
        nominal = Fraction(self.get("r_frame_rate") or mean)
        return (nominal if nominal < 1.5 * mean else mean).limit_denominator(10_000)

    @property
    def start(self) -> float:
        return float(self.get("start_time") or 0)

    @property
    def has_broadcast_clock(self) -> bool:
        """Its times start anywhere."""
        return self.format["format_name"] in ("mpegts", "mpeg")

    @property
    def duration(self) -> float | None:
        return float(self.get("duration") or self.format.get("duration", 0)) or None

    @property
    def rotation(self) -> float:
        return float(self.side_data("Display Matrix").get("rotation", 0)) % 360

    @property
    def is_mirrored(self) -> bool:
        rows = self.side_data("Display Matrix").get("displaymatrix", "").split()
        return bool(rows) and int(rows[1]) * int(rows[6]) < int(rows[2]) * int(rows[5])

    @property
    def first_field(self) -> str | None:
        return self.video["first_field"] or None

    @property
    def timecode(self) -> str | None:
        tagged = (lower_tags(part).get("timecode") for part in (*self.streams, self.format))
        return next(filter(None, tagged), None)


def lower_tags(part: Fields) -> dict[str, str]:
    return {key.lower(): value for key, value in part.get("tags", {}).items()}


def ask(path: Path, *options: str) -> Fields:
    done = subprocess.run(
        ["ffprobe", "-v", "error", "-of", "json", *options, url_of(path)], capture_output=True
    )
    if done.returncode != 0:
        reason = done.stderr.decode(errors="replace").strip().rpartition(": ")[2]
        raise Failure(f'Cannot use "{path}" as video: {reason}.')
    answer: Fields = json.loads(done.stdout.decode(errors="replace"))
    return answer


def probe(path: Path) -> Media:
    found = ask(path, "-show_format", "-show_streams", "-show_chapters")
    videos = (s for s in found["streams"] if s["codec_type"] == "video" and "pix_fmt" in s)
    video = next((s for s in videos if not s["disposition"]["attached_pic"]), None)
    if not video:
        raise Failure(f'"{path}" holds no video that FFmpeg can decode.')
    frames = ask(
        path, "-select_streams", str(video["index"]), "-read_intervals", "%+#1", "-show_frames"
    )
    first: Fields = next(iter(frames.get("frames", [])), {})
    video["side_data_list"] = first.get("side_data_list", []) + video.get("side_data_list", [])
    video["first_field"] = first.get("interlaced_frame") and (
        "tff" if first["top_field_first"] else "bff"
    )
    if video["pix_fmt"].startswith("yuvj"):
        video |= {"pix_fmt": video["pix_fmt"].replace("yuvj", "yuv"), "color_range": "pc"}
    return Media(path, found["format"], found["streams"], found["chapters"], video)


def picture_facts(media: Media) -> dict[str, object]:
    """By what a user calls them."""
    facts = {
        "size": f"{media.get('width')}x{media.get('height')}",
        "pixel format": media.get("pix_fmt"),
        "pixel aspect ratio": media.get("sample_aspect_ratio") not in (None, "1:1")
        and media.get("sample_aspect_ratio"),
        "range": media.get("color_range") == "pc"
        and media.get("pix_fmt").startswith("yuv")
        and "full",
        "matrix": media.get("color_space"),
        "transfer function": media.get("color_transfer"),
        "primaries": media.get("color_primaries"),
        "interlacing": media.first_field,
    }
    kinds = (data["side_data_type"] for data in media.video["side_data_list"])
    return facts | {kind: "present" for kind in kinds if not kind.startswith(OWN_SIDE_DATA)}


def other_facts(media: Media) -> dict[str, object]:
    tags = {
        key: value
        for part in (*media.streams, media.format)
        for key, value in lower_tags(part).items()
        if value != "und"
    }
    kept = {
        f'tag "{key}"': "present" for key in tags if not key.startswith((*OWN_TAGS, "timecode"))
    }
    return kept | {"time code": media.timecode, "list of chapters": media.chapters and "present"}


def differences(wanted: dict[str, object], made: dict[str, object]) -> list[str]:
    return [
        f"The {name} cannot be kept."
        if not made.get(name)
        else f"The {name} goes from {value} to {made[name]}."
        for name, value in wanted.items()
        if value and made.get(name) != value
    ]
