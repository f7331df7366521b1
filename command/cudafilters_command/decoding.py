"""The FFmpeg that decodes a source into a pipe."""

import contextlib
import re
import subprocess
from pathlib import Path

from .ffmpeg import FFMPEG, Helper, attempt
from .options import Options
from .pixels import conversion
from .report import Failure, note
from .source import Source

# Each thread would hold a surface, of which NVDEC has 32.
NVDEC = ["-hwaccel", "cuda", "-threads", "1"]
# Only these standards fix every sample, so that any decoder gives the same.
EXACT_CODECS = ("h264", "hevc", "vp9")
SURFACES = {"yuv420p": "nv12", "yuv420p10le": "p010le"}
# FFmpeg scales frames to the size of the first without a word. With this as the width of a scaler,
# it logs each size that it meets as one number.
TELLING_WIDTH = "iw+0*print(iw*65536+ih\\,16)"


def suits_nvdec(source: Source, folder: Path) -> bool:
    """Where a card cannot decode a stream, FFmpeg would carry on, but complain as of damage."""
    media = source.media
    surface = SURFACES.get(media.get("pix_fmt"))
    is_odd = media.get("width") % 2 or media.get("height") % 2  # NVDEC would scale it
    if not surface or is_odd or media.get("codec_name") not in EXACT_CODECS or source.head:
        return False
    on_card = [*NVDEC, "-hwaccel_output_format", "cuda", "-noautorotate"]
    first_frame = f"-map 0:{media.get('index')} -frames:v 1 -filter:v hwdownload,format={surface}"
    return not attempt(
        [*on_card, *source.arguments, *first_frame.split(), "-f", "null", "-"], folder
    )


def same_clock(source: Source, index: int) -> list[str]:
    """FFmpeg sets a broadcast's clock by the tracks that it reads. So two of them only agree if
    both read all, for which this is one more output."""
    tracks = ["-map", f"{index}:v", "-map", f"{index}:a?", "-c", "copy"]
    return [*tracks, "-f", "null", "-"] if source.media.has_broadcast_clock else []


class Decoder:
    def __init__(
        self,
        source: Source,
        working: str,
        turns: bool,
        on_gpu: bool,
        helpers: contextlib.ExitStack,
        folder: Path,
    ) -> None:
        self.source, media = source, source.media
        arguments, pipe = source.arguments, subprocess.DEVNULL
        if source.head:
            arguments = [*arguments[:-1], "pipe:"]
            pipe = self.relay(source.head, helpers)
        command = [
            *FFMPEG,
            *(["-copyts"] if source.keeps_clock else []),
            *(NVDEC if on_gpu and suits_nvdec(source, folder) else []),
            *([] if turns else ["-noautorotate"]),
            *(["-c:v", media.get("decoder")] if media.get("decoder") else []),
            *arguments,
            *f"-map 0:{media.get('index')} -map_chapters -1 -fps_mode passthrough".split(),
            *("-filter:v", conversion(media, working, TELLING_WIDTH)),
            *("-enc_time_base", media.get("time_base")),
            *(
                "-c:v",
                "rawvideo",
                "-threads",
                "1",
                "-f",
                "nut",
                "-write_index",
                "0",
                "-avioflags",
                "direct",
                "-",
            ),
            *same_clock(source, 0),
        ]
        self.helper = helpers.enter_context(Helper(command, stdin=pipe, stdout=subprocess.PIPE))
        self.fd = fd_of(self.helper)

    def relay(self, head: Path, helpers: contextlib.ExitStack) -> int:
        """The whole pipe again. Its other tracks are needed later, so then it is also copied."""
        whole = helpers.enter_context(Helper(["cat", str(head), "-"], stdout=subprocess.PIPE))
        if len(self.source.media.streams) > 1:
            tee = ["tee", str(head.with_name("copy"))]
            whole = helpers.enter_context(Helper(tee, stdin=fd_of(whole), stdout=subprocess.PIPE))
        return fd_of(whole)

    def check(self, end: float, options: Options) -> None:
        """Once its pipe has ended, after frames up to `end` seconds. Damage within a file is worth
        a note, but a missing end must not pass for a whole one."""
        succeeded, lines = self.helper.finish()
        name, media = self.source.name, self.source.media
        sizes = [divmod(int(line.split(".")[0]), 65536) for line in lines if is_size(line)]
        first = next((line for line in lines if not is_size(line)), None)
        if not succeeded or not end:
            lack = "it has no frames in that time." if options.trims else "it has no frames."
            raise Failure(f'Cannot use "{name}" as video: {first or lack}')
        if first and media.duration:
            stated = min(media.duration - options.start, options.duration or media.duration)
            if end + 0.5 / media.rate < stated + media.start * self.source.keeps_clock:
                raise Failure(f'"{name}" is cut short at {end:.2f} s: {first}')
        if first:
            note(f'"{name}" is damaged: {first}')
        kept, *others = [f"{width}x{height}" for width, height in dict.fromkeys(sizes)] or [""]
        if others:
            note(f"The size changes to {', '.join(others)} on the way. All is scaled to {kept}.")


def is_size(line: str) -> bool:
    return bool(re.fullmatch(r"[0-9]+\.0+", line))


def fd_of(helper: Helper) -> int:
    assert helper.process.stdout
    return helper.process.stdout.fileno()
