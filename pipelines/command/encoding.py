"""Choosing how the output is written.

Which container holds what is FFmpeg's knowledge. So each candidate is tried on one frame, and what
comes out is compared with the source."""

import dataclasses
import subprocess
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from .media import (
    FFMPEG,
    Fields,
    Media,
    differences,
    other_facts,
    picture_facts,
    probe,
    succeeds,
    url_of,
)
from .pixels import Layout
from .report import Failure

ENCODERS = {
    "h264": ["h264_nvenc", "libx264"],
    "hevc": ["hevc_nvenc", "libx265"],
    "vp9": ["libvpx-vp9"],
    "av1": ["av1_nvenc", "libaom-av1"],
    "prores": ["prores_ks"],
    "ffv1": ["ffv1"],
}
DEFAULT_QUALITY = 18
QUICKTIME = (".mp4", ".mov", ".m4v")
LOSSLESS_SOUND = ("pcm_", "flac", "truehd", "wavpack")
FIRST_FRAME = "first.nut"
# With fewer frames than it may reorder, x265 takes their decoding times from unset memory. No real
# one is an hour early.
SANE_TIMES = r"-bsf:0 setts=pts=PTS:dts=if(between((PTS-DTS)*TB\,0\,3600)\,DTS\,PTS)"
# FFmpeg's option, the filter's, and ffprobe's name.
COLOR_FIELDS = [
    ("color_range", "range", "color_range"),
    ("colorspace", "colorspace", "color_space"),
    ("color_trc", "color_trc", "color_transfer"),
    ("color_primaries", "color_primaries", "color_primaries"),
]
SPELLINGS = {
    ("colorspace", "gbr"): "rgb",
    ("color_trc", "bt470m"): "gamma22",
    ("color_trc", "bt470bg"): "gamma28",
}


@dataclass
class Wishes:
    codec: str | None
    quality: int | None
    lossless: bool


def hdr_settings(source: Media) -> list[str]:
    """In the units of HEVC's messages."""
    settings = []
    display, level = source.side_data("Mastering display"), source.side_data("Content light")
    if "red_x" in display and "max_luminance" in display:
        pairs = {
            name: ",".join(str(round(Fraction(display[f"{name}_{c}"]) * 50000)) for c in "xy")
            for name in ("green", "blue", "red", "white_point")
        }
        most, least = (
            round(Fraction(display[f"{end}_luminance"]) * 10000) for end in ("max", "min")
        )
        settings.append(
            "master-display=G({green})B({blue})R({red})WP({white_point})".format(**pairs)
            + f"L({most},{least})"
        )
    if level:
        settings.append(f"max-cll={level['max_content']},{level['max_average']}")
    return settings


def encoder_options(encoder: str, wishes: Wishes, source: Media) -> list[str] | None:
    """None if it cannot be lossless, and must."""
    quality = DEFAULT_QUALITY if wishes.quality is None else wishes.quality
    wider = round(quality * 63 / 51)
    x265 = ":".join(["log-level=error", *hdr_settings(source)])
    # Lossless fields that x264 predicts from other frames do not decode to what they were.
    keys = "-g:0 1" if source.first_field else ""
    lossy, lossless = {
        "libx264": (f"-preset:0 fast -crf:0 {quality}", f"-preset:0 fast -qp:0 0 {keys}"),
        "libx265": (
            f"-preset:0 fast -crf:0 {quality} -x265-params:0 {x265} {SANE_TIMES}",
            f"-preset:0 fast -x265-params:0 {x265}:lossless=1 {SANE_TIMES}",
        ),
        "libvpx-vp9": (
            f"-row-mt:0 1 -cpu-used:0 4 -b:0 0 -crf:0 {wider}",
            "-row-mt:0 1 -cpu-used:0 4 -lossless:0 1",
        ),
        "libaom-av1": (
            f"-cpu-used:0 6 -b:0 0 -crf:0 {wider}",
            "-cpu-used:0 6 -aom-params:0 lossless=1",
        ),
        "prores_ks": ("", None),
        "ffv1": ("-level:0 3", "-level:0 3"),
    }.get(
        encoder,
        (
            f"-rc:0 constqp -qp:0 {quality}"
            if "nvenc" in encoder
            else f"-q:0 {max(quality // 6, 1)}",
            None,
        ),
    )
    options = lossless if wishes.lossless else lossy
    return None if options is None else [*(["-c:0", encoder] if encoder else []), *options.split()]


def codecs_to_try(wishes: Wishes, wanted: Media, suffix: str) -> list[str]:
    if wishes.codec:
        return [wishes.codec]
    own = wanted.get("codec_name")
    stays = own in ("hevc", "ffv1") or (own == "prores" and suffix == ".mov")
    is_deep = any(bits in wanted.get("pix_fmt") for bits in ("10", "12", "16"))
    return list(
        dict.fromkeys(
            [
                *([own] if stays else []),
                *(["hevc"] if is_deep else []),
                "h264",
                "hevc",
                "vp9",
                "ffv1",
            ]
        )
    )


def picture_options(wanted: Media, working: Layout) -> list[str]:
    options, stated = [], [f"field_mode={wanted.first_field or 'prog'}"]
    for option, setting, key in COLOR_FIELDS:
        if value := wanted.get(key):
            options += [f"-{option}:0", SPELLINGS.get((option, value), value)]
            stated.append(f"{setting}={value}")
    if wanted.first_field:
        options += ["-flags:0", "+ildct+ilme"]
    if place := wanted.get("chroma_location"):
        options += ["-chroma_sample_location:0", place]
    filters = [
        f"setparams={':'.join(stated)}",
        f"setsar={(wanted.get('sample_aspect_ratio') or '0:1').replace(':', '/')}:max=65535",
    ]
    if working.format != wanted.get("pix_fmt"):
        filters.insert(0, conversion(wanted, wanted.get("pix_fmt")))
    return [*options, "-filter:0", ",".join(filters), "-pix_fmt:0", wanted.get("pix_fmt")]


def conversion(media: Media, target: str) -> str:
    """A filter that changes the pixel format, but neither the range nor the matrix."""
    matrix = {"bt709": "bt709", "bt2020nc": "bt2020"}.get(media.get("color_space"), "bt601")
    span = (
        "pc"
        if media.get("color_range") == "pc" or media.get("pix_fmt").startswith("gray")
        else "tv"
    )
    sides = ":".join(f"{side}_range={span}:{side}_color_matrix={matrix}" for side in ("in", "out"))
    return f"scale={sides}:flags=bicubic+accurate_rnd+full_chroma_int,format={target}"


def carry(source: Media, stream: Fields, draft: Path) -> tuple[str | None, str | None]:
    """The codec with which a track goes into the output, if any, and what must be said of that."""
    kind, codec = stream["codec_type"], stream.get("codec_name") or stream["codec_tag_string"]
    name = f"Track {stream['index']} ({kind}, {codec})"
    if kind == "data" and (
        stream["codec_tag_string"] == "tmcd" or (source.chapters and codec == "bin_data")
    ):
        return None, None  # FFmpeg writes these anew
    ways = ["copy"] + {
        "audio": (["alac"] if codec.startswith(LOSSLESS_SOUND) else []) + ["aac", "libopus", "ac3"],
        "subtitle": ["mov_text", "srt", "webvtt"],
    }.get(kind, [])
    if codec == "vorbis" and draft.suffix in QUICKTIME:
        ways.remove("copy")  # FFmpeg would write it, but few players read it
    for way in ways:
        tracks = [
            "-map",
            "0",
            "-map",
            f"1:{stream['index']}",
            "-c:0",
            "mjpeg" if draft.suffix == ".mkv" else "libvpx" if draft.suffix == ".webm" else "mpeg4",
            "-c:1",
            way,
        ]
        if succeeds(
            [
                "-f",
                "lavfi",
                "-i",
                "color=s=16x16:d=0.04",
                "-i",
                url_of(source.path),
                *tracks,
                "-t",
                "0.1",
                draft.name,
            ],
            draft.parent,
        ):
            if way != "copy":
                return way, f"{name} is converted to {way}, as {draft.suffix} cannot hold it."
            return way, f"{name} is copied as it is, unfiltered." if kind == "video" else None
    return None, f"{name} cannot be kept in {draft.suffix}."


@dataclass
class Plan:
    """FFmpeg's arguments."""

    tracks: list[str]
    pictures: list[str]
    rotation: float
    notes: list[str]

    def command(self, frames: str, draft: Path, *more: str) -> list[str]:
        return [
            *FFMPEG,
            "-copyts",
            "-f",
            "nut",
            "-i",
            frames,
            *self.tracks,
            *self.pictures,
            *more,
            draft.name,
        ]

    def finish(self, draft: Path, *more: str) -> None:
        """FFmpeg 5 only sets a rotation as it copies, by a tag. Later ones take an option."""
        if not self.rotation:
            return
        flat = draft.rename(draft.with_stem("flat")).name
        copy = ["-copyts", "-i", flat, *self.tracks, "-c:0", "copy", *more]
        if not (
            succeeds(["-display_rotation", str(self.rotation), *copy, draft.name], draft.parent)
            or succeeds(
                [*copy, "-metadata:s:0", f"rotate={self.rotation}", draft.name], draft.parent
            )
        ):
            raise OSError("FFmpeg could not add the rotation")


def plan_tracks(source: Media, draft: Path) -> Plan:
    time_base = source.get("time_base")
    plan = Plan(
        ["-i", url_of(source.path), "-map", "0:0", "-map_metadata", "1", "-map_chapters", "1"],
        [],
        0,
        [],
    )
    kept = [source.video]
    for stream in (stream for stream in source.streams if stream is not source.video):
        way, said = carry(source, stream, draft)
        plan.notes += [said] if said else []
        if way:
            plan.tracks += ["-map", f"1:{stream['index']}", f"-c:{len(kept)}", way]
            kept.append(stream)
    for index, stream in enumerate(kept):
        flags = "+".join(flag for flag, is_set in stream["disposition"].items() if is_set)
        plan.tracks += [
            f"-map_metadata:s:{index}",
            f"1:s:{stream['index']}",
            f"-disposition:{index}",
            flags or "0",
        ]
    plan.tracks += ["-fps_mode:0", "passthrough", "-enc_time_base:0", time_base]
    if source.timecode:
        plan.tracks += ["-metadata:s:0", f"timecode={source.timecode}"]
    if draft.suffix in QUICKTIME:
        plan.tracks += ["-video_track_timescale", str(Fraction(time_base).denominator)]
        if any("." in key for key in source.format.get("tags", {})):  # a phone's
            plan.tracks += ["-movflags", "+use_metadata_tags"]
    if source.has_broadcast_clock:
        plan.tracks += ["-output_ts_offset", str(-float(source.format["start_time"]))]
    return plan


def plan_encoding(
    source: Media, wanted: Media, working: Layout, wishes: Wishes, draft: Path
) -> Plan:
    """The first encoder that loses nothing of the pictures, or else the one that loses least."""
    tracks = plan_tracks(source, draft)
    tracks.rotation = wanted.rotation
    codecs = codecs_to_try(wishes, wanted, draft.suffix)
    encoders = [encoder for codec in codecs for encoder in ENCODERS.get(codec, [codec])]
    rehearsed: list[tuple[tuple[bool, int], Plan]] = []
    complaint = "None that it holds is lossless."
    for encoder in encoders + ([] if wishes.codec else [""]):  # the last is the container's own
        options = encoder_options(encoder, wishes, wanted)
        if options is None or (rehearsed and not encoder):
            continue
        plan = dataclasses.replace(tracks, pictures=[*options, *picture_options(wanted, working)])
        ending = ["-shortest"] if source.has_broadcast_clock else ["-t", str(source.start + 1)]
        done = subprocess.run(
            plan.command(FIRST_FRAME, draft, *ending), cwd=draft.parent, capture_output=True
        )
        if done.returncode != 0:
            complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            continue
        plan.finish(draft, *ending)
        made = probe(draft)
        losses = differences(
            picture_facts(wanted) | {"rotation": wanted.rotation},
            picture_facts(made) | {"rotation": made.rotation},
        )
        changes_samples = made.get("pix_fmt") != wanted.get("pix_fmt")
        if wishes.lossless and changes_samples:
            complaint = f"None that it holds takes {wanted.get('pix_fmt')} as it is."
            continue
        plan.notes = [*tracks.notes, *losses, *differences(other_facts(source), other_facts(made))]
        rehearsed.append(((changes_samples, len(losses)), plan))
        if not losses:
            break
    if not rehearsed:
        raise Failure(
            f"Cannot write {' or '.join(codecs)} into {draft.suffix or 'a nameless kind'}: "
            f"{complaint} Try .mkv, or a --codec of {', '.join(ENCODERS)}."
        )
    return min(rehearsed, key=lambda trial: trial[0])[1]
