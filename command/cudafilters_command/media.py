"""What a file holds, as FFmpeg tells it, and what one file lacks of another."""

import contextlib
import json
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from .ffmpeg import lines_of, url_of
from .options import seconds
from .report import Failure

Fields = dict[str, Any]

UNKNOWN = (None, "unknown", "unspecified", "reserved", "N/A", "0:1", "0/0")

# FFmpeg's own decoders do not see the alpha of a WebM.
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}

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
    "alpha_mode",
    "r_frame_rate",
    "application_platform",
    "company_name",
    "generation_uid",
    "file_package_umid",
    "material_package_umid",
    "modification_date",
    "operational_pattern",
    "product_",
    "toolkit_version",
    "uid",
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


@dataclass
class Media:
    format: Fields
    streams: list[Fields]
    chapters: list[Fields]
    video: Fields
    """The stream that is filtered, with the side data of its first frame too."""
    libraries: dict[str, tuple[int, int]]
    """The versions of FFmpeg's."""
    components: int
    bits: int
    is_rgb: bool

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
        """Of the video, where the file says."""
        if tag := lower_tags(self.video).get("duration"):  # Matroska's, which is its end
            with contextlib.suppress(ValueError):
                return seconds(tag) - self.start
        return float(self.get("duration") or self.format.get("duration", 0)) or None

    @property
    def samples(self) -> str:
        """The pixel format, but for what only says how the same samples are arranged."""
        name = str(self.get("pix_fmt"))
        if self.is_rgb and name != "pal8":
            return f"{self.bits}-bit RGB{'A' * self.has_alpha}"
        return re.sub("be$", "le", name)

    @property
    def has_alpha(self) -> bool:
        return bool(re.match("yuva|ya|gbrap|ayuv|rgba|bgra|argb|abgr", self.get("pix_fmt")))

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


def ask(name: object, arguments: Sequence[str]) -> Fields:
    done = subprocess.run(
        ["ffprobe", "-v", "error", "-of", "json", *arguments], capture_output=True
    )
    if done.returncode != 0:
        reason = "".join(lines_of(done.stderr)[-1:]).rpartition(": ")[2]
        raise Failure(f'Cannot use "{name}" as video: {reason}.')
    answer: Fields = json.loads(done.stdout.decode(errors="replace"))
    return answer


def probe(name: object, arguments: Sequence[str]) -> Media:
    """`arguments` name the input."""
    shown = ("format", "streams", "chapters", "frames", "library_versions", "pixel_formats")
    found = ask(name, [*(f"-show_{part}" for part in shown), "-read_intervals", "%+#1", *arguments])
    videos = (s for s in found["streams"] if s["codec_type"] == "video" and "pix_fmt" in s)
    video = next((s for s in videos if not s["disposition"]["attached_pic"]), None)
    if not video:
        raise Failure(f'"{name}" holds no video that FFmpeg can decode.')
    frames = [f for f in found.get("frames", []) if f.get("stream_index") == video["index"]]
    if not frames and len(found["streams"]) > 1:  # another track came first
        only_video = ["-select_streams", str(video["index"]), "-read_intervals", "%+#1"]
        frames = ask(name, [*only_video, "-show_frames", *arguments]).get("frames", [])
    first: Fields = next(iter(frames), {})
    video |= {side: first[side] for side in ("width", "height") if side in first}
    video["side_data_list"] = first.get("side_data_list", []) + video.get("side_data_list", [])
    video["first_field"] = first.get("interlaced_frame") and (
        "tff" if first["top_field_first"] else "bff"
    )
    if video["pix_fmt"].startswith("yuvj"):
        video |= {"pix_fmt": video["pix_fmt"].replace("yuvj", "yuv"), "color_range": "pc"}
    if lower_tags(video).get("alpha_mode") == "1" and video["codec_name"] in ALPHA_DECODERS:
        video |= {"pix_fmt": "yuva420p", "decoder": ALPHA_DECODERS[video["codec_name"]]}
    layout = next(f for f in found["pixel_formats"] if f["name"] == video["pix_fmt"])
    return Media(
        found["format"],
        found["streams"],
        found["chapters"],
        video,
        {each["name"]: (each["major"], each["minor"]) for each in found["library_versions"]},
        components=4 if layout["flags"]["palette"] else layout["nb_components"],
        bits=layout["components"][0]["bit_depth"],
        is_rgb=bool(layout["flags"]["rgb"] or layout["flags"]["palette"]),
    )


def probe_file(path: Path) -> Media:
    return probe(path, [url_of(path)])


def count_frames(path: Path) -> int:
    found = ask(path, ["-select_streams", "0", "-count_packets", "-show_streams", url_of(path)])
    return int(found["streams"][0].get("nb_read_packets", 0))


def picture_facts(media: Media) -> dict[str, object]:
    """By what a user calls them."""
    facts = {
        "size": f"{media.get('width')}x{media.get('height')}",
        "pixel format": media.samples,
        "alpha": media.has_alpha and "present",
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
