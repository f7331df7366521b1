"""Filtering a video file.

One FFmpeg decodes and another encodes and copies the other tracks. Raw frames travel to and from
them in NUT, which carries their timestamps. PyAV never gets a pipe as a Python file: it would drop
the KeyboardInterrupt of a call that waits, and the rest of a write that Ctrl-Z cut short."""

import contextlib
import dataclasses
import itertools
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import av

from .chain import filtered
from .elements import Gst, Step
from .encoding import FIRST_FRAME, QUICKTIME, Wishes, conversion, plan_encoding
from .media import FFMPEG, Media, probe, succeeds, url_of
from .pixels import NAMES, REPACKED, Layout, layout_of, working_format
from .report import Failure, Progress, note

CUT_SHORT = re.compile("partial file|ended prematurely|Packet corrupt|Truncat")

# Each thread would hold a surface, of which NVDEC has 32.
NVDEC = ["-hwaccel", "cuda", "-threads", "1"]
# Only these standards fix every sample, so that any decoder gives the same.
EXACT_CODECS = ("h264", "hevc", "vp9")
SURFACES = {"yuv420p": "nv12", "yuvj420p": "nv12", "yuv420p10le": "p010le"}


class Helper:
    """An FFmpeg at one end of a pipe. Leaving the block kills it."""

    def __init__(self, command: list[str], **options: Any) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(command, stderr=self.log, **options)

    def __enter__(self) -> "Helper":
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(BrokenPipeError), self.process, self.log:
            self.process.kill()

    def finish(self) -> tuple[bool, str]:
        """Whether it succeeded, and what it complained of."""
        succeeded = self.process.wait() == 0
        self.log.seek(0)
        return succeeded, re.sub(
            r"\[\S+ @ \w+\] ", "", self.log.read().decode(errors="replace")
        ).strip()


def suits_nvdec(source: Media, folder: Path) -> bool:
    """Where a card cannot decode a stream, FFmpeg would carry on, but complain as of damage."""
    surface = SURFACES.get(source.get("pix_fmt"))
    is_odd = source.get("width") % 2 or source.get("height") % 2  # NVDEC would scale it
    if not surface or is_odd or source.get("codec_name") not in EXACT_CODECS:
        return False
    on_card = [*NVDEC, "-hwaccel_output_format", "cuda", "-noautorotate"]
    first_frame = f"-map 0:{source.get('index')} -frames:v 1 -filter:v hwdownload,format={surface}"
    return succeeds(
        [*on_card, "-i", url_of(source.path), *first_frame.split(), "-f", "null", "-"], folder
    )


def decoding(source: Media, working: str, keeps_rotation: bool, folder: Path) -> list[str]:
    return [
        *FFMPEG,
        "-copyts",
        *(NVDEC if suits_nvdec(source, folder) else []),
        *(["-noautorotate"] if keeps_rotation else []),
        "-i",
        url_of(source.path),
        "-map",
        f"0:{source.get('index')}",
        "-map_chapters",
        "-1",
        "-filter:v",
        conversion(source, working),
        "-fps_mode",
        "passthrough",
        "-enc_time_base",
        source.get("time_base"),
        "-c:v",
        "rawvideo",
        "-f",
        "nut",
        "-",
    ]


def check_decoder(decoder: Helper, source: Media, end: float | None) -> None:
    """Damage within a file is worth a note, but a missing end must not pass for a whole one."""
    succeeded, complaints = decoder.finish()
    first = complaints.partition("\n")[0]
    if not succeeded or end is None:
        raise Failure(f'Cannot use "{source.path}" as video: {first or "it has no frames."}')
    is_short = end + 3 / source.rate < source.start + float(source.get("duration") or 0)
    if CUT_SHORT.search(complaints) or (complaints and is_short):
        raise Failure(f'"{source.path}" is cut short at {end:.2f} s: {first}')
    if complaints:
        note(f'"{source.path}" is damaged: {first}')


def buffers_of(frames: Any, layout: Layout, decoder: Helper, source: Media) -> Iterator[Any]:
    end = None
    with contextlib.suppress(av.FFmpegError):  # the decoder tells why
        for packet in (packet for packet in frames.demux() if packet.size):
            buffer = layout.to_buffer(bytes(packet))
            buffer.pts = round(packet.pts * packet.time_base * Gst.SECOND)
            buffer.duration = round(Gst.SECOND / source.rate)
            end = (buffer.pts + buffer.duration) / Gst.SECOND
            yield buffer
    check_decoder(decoder, source, end)


def nut_of(samples: Iterator[Any], layout: Layout, source: Media) -> Iterator[bytes]:
    time_base = Fraction(source.get("time_base"))
    pieces: list[bytes] = []
    with av.open(SimpleNamespace(write=pieces.append), "w", "nut") as frames:
        stream = frames.add_stream("rawvideo", source.rate)
        stream.width, stream.height, stream.pix_fmt = layout.width, layout.height, layout.format
        stream.metadata["r_frame_rate"] = "{}/{}".format(*source.rate.as_integer_ratio())
        stream.time_base = stream.codec_context.time_base = time_base
        for sample in samples:
            packet = av.Packet(layout.from_sample(sample))
            packet.stream, packet.time_base = stream, time_base
            packet.pts = packet.dts = round(
                Fraction(sample.get_buffer().pts, Gst.SECOND) / time_base
            )
            try:
                frames.mux(packet)
            except av.FFmpegError as error:
                raise Failure("The elements gave frames whose times do not rise.") from error
            yield from pieces
            pieces.clear()
    yield from pieces


def wanted_of(source: Media, taken: Layout, made: Layout, keeps_rotation: bool) -> Media:
    """What the output's pictures should be like."""
    video: dict[str, Any] = source.video | {"width": made.width, "height": made.height}
    if not keeps_rotation:
        video["side_data_list"] = [
            data for data in video["side_data_list"] if "rotation" not in data
        ]
        if source.rotation % 180 == 90 and source.get("sample_aspect_ratio"):
            video["sample_aspect_ratio"] = ":".join(
                source.get("sample_aspect_ratio").split(":")[::-1]
            )
    video["pix_fmt"] = REPACKED.get(video["pix_fmt"], video["pix_fmt"])
    if made.format != taken.format:  # a stereo element's, which shows no light of the source
        is_color = made.format in ("rgb24", "rgba")
        video = {
            key: value for key, value in video.items() if not key.startswith(("color_", "chroma_"))
        }
        video |= {
            "pix_fmt": "yuv420p" if is_color else made.format,
            "first_field": None,
            "side_data_list": [],
        }
    return dataclasses.replace(source, video=video)


def encode(
    source: Media, samples: Iterator[Any], made: Layout, command: list[str], draft: Path
) -> None:
    progress = Progress(source.duration)

    def counted() -> Iterator[Any]:
        for sample in samples:
            progress.advance(sample.get_buffer().pts / Gst.SECOND - source.start + 1 / source.rate)
            yield sample

    with (
        Helper(command, stdin=subprocess.PIPE, cwd=draft.parent) as encoder,
        contextlib.closing(progress),
    ):
        assert encoder.process.stdin
        with contextlib.suppress(BrokenPipeError):  # the encoder tells why
            encoder.process.stdin.writelines(nut_of(counted(), made, source))
            encoder.process.stdin.close()
        succeeded, complaints = encoder.finish()
        if (
            not succeeded
            or "rror writing" in complaints
            or "rror closing" in complaints
            or next(samples, None)
        ):
            raise OSError(complaints.partition("\n")[0] or "the encoder stopped")


def filter_video(path: Path, draft: Path, steps: Sequence[Step], wishes: Wishes) -> None:
    source = probe(path)
    keeps_rotation = (
        draft.suffix in QUICKTIME and source.rotation % 90 == 0 and not source.is_mirrored
    )
    if not keeps_rotation and (source.rotation or source.is_mirrored):
        note(f"The rotation cannot be kept in {draft.suffix}, so the pictures are turned upright.")
    working = working_format(source.get("pix_fmt"))
    if source.get("pix_fmt") not in (*NAMES, *REPACKED):
        note(f"The elements do not take {source.get('pix_fmt')}, so it goes through {working}.")

    with Helper(
        decoding(source, working, keeps_rotation, draft.parent), stdout=subprocess.PIPE
    ) as decoder:
        assert decoder.process.stdout
        try:
            frames = av.open(f"pipe:{decoder.process.stdout.fileno()}", "r", "nut")
        except av.FFmpegError:
            check_decoder(decoder, source, None)
        taken = Layout(working, frames.streams[0].width, frames.streams[0].height)
        buffers = buffers_of(frames, taken, decoder, source)
        with contextlib.closing(filtered(steps, taken.caps(source), buffers)) as samples:
            first = next(samples, None)
            if not first:
                raise Failure("No frame came out of the elements.")
            made = layout_of(first)
            wanted = wanted_of(source, taken, made, keeps_rotation)
            if made.format != taken.format and wanted.get("pix_fmt") == made.format:
                wishes = dataclasses.replace(wishes, lossless=True)  # numbers, and no picture
            with (draft.parent / FIRST_FRAME).open("wb") as file:
                file.writelines(nut_of(iter([first]), made, source))
            plan = plan_encoding(source, wanted, made, wishes, draft)
            for text in plan.notes:
                note(text)
            encode(source, itertools.chain([first], samples), made, plan.command("-", draft), draft)
            plan.finish(draft)
