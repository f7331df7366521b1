"""Setting up the element that decodes a source, and judging how that went."""

import contextlib
import os
import subprocess
import urllib.parse
from collections.abc import Sequence

from .elements import Gst, make
from .ffmpeg import FFMPEG, Helper
from .media import Media
from .options import Options
from .pixels import caps_of, conversion
from .report import Failure, note
from .source import Source

# With no notes for seeking, which would grow with every frame at both ends of the pipe.
ENDLESS_NUT = ["-f", "nut", "-write_index", "0", "-syncpoints", "none", "-strict", "experimental"]

# By the angle, anticlockwise, and whether the picture is mirrored too.
TURNS = {
    (90, False): "transpose=cclock",
    (180, False): "hflip,vflip",
    (270, False): "transpose=clock",
    (0, True): "vflip",
    (90, True): "transpose=clock_flip",
    (180, True): "hflip",
    (270, True): "transpose=cclock_flip",
}


def suits_nvdec(media: Media) -> bool:
    """Only these standards fix every sample, so that any decoder gives the same. NVDEC would
    scale a picture of an odd size."""
    return (
        media.get("codec_name") in ("h264", "hevc", "vp9")
        and media.get("pix_fmt") in ("yuv420p", "yuv420p10le")
        and media.get("width") % 2 == media.get("height") % 2 == 0
    )


class Decoder:
    def __init__(
        self,
        source: Source,
        working: str,
        turns: bool,
        on_gpu: bool,
        options: Options,
        helpers: contextlib.ExitStack,
    ) -> None:
        self.source, self.options, self.helpers = source, options, helpers
        self.relays: list[Helper] = []
        media = source.media
        width, height = media.get("width"), media.get("height")
        filters = [conversion(media, working, f"w={width}:h={height}")]
        if turns and (media.rotation or media.is_mirrored):
            angle = round(media.rotation) % 360
            filters.append(TURNS.get((angle, media.is_mirrored), f"rotate={-angle}*PI/180"))
            width, height = (height, width) if angle % 180 == 90 else (width, height)
        if source.stills:
            skipped = float(round(options.start * media.rate) / media.rate)
        else:
            skipped = options.start - (media.start - float(media.format.get("start_time", 0)))
        fields = {
            "url": urllib.parse.quote(os.fsencode(self.url())),
            "stills-rate": str(options.rate or 25) if source.stills else None,
            "codec": media.get("decoder"),
            "filters": ",".join(filters),
            "as-is": f"{width}x{height} {working}" if len(filters) == 1 else None,
            "track": media.get("index"),
            "on-gpu": on_gpu and suits_nvdec(media),
            "keeps-clock": source.keeps_clock,
            "start": 0.0 if source.stills else float(options.start),
            "duration": 0.0 if source.stills else float(options.duration or 0),
            "skipped": max(skipped, 0.0) if options.start else 0.0,
        }
        decoding = Gst.Structure.new_empty("decoding")
        for name, value in fields.items():
            if value is not None:
                decoding.set_value(name, value)
        caps = caps_of(media, working, width, height)
        self.element = make("cudafilterssrc", caps=caps, decoding=decoding)

    def url(self) -> str:
        """What can be read only once comes through processes, whose end ends the stream."""
        source = self.source
        if source.is_camera:
            self.relay([*FFMPEG, "-copyts", *source.opening, "-c", "copy", *ENDLESS_NUT, "-"])
        elif source.head:
            self.relay(["cat", str(source.head), "-"])
            if len(source.media.streams) > 1:  # the other tracks are needed later
                self.relay(["tee", str(source.head.with_name("copy"))])
        return f"pipe:{self.relays[-1].output}" if self.relays else source.opening[-1]

    def relay(self, command: Sequence[str]) -> None:
        before = self.relays[-1].output if self.relays else None
        helper = Helper(command, stdin=before, stdout=subprocess.PIPE)
        self.relays.append(self.helpers.enter_context(helper))

    def end_relays(self) -> None:
        for relay in self.relays:
            relay.process.kill()

    def check(self) -> None:
        """Damage within a file is worth a note, but a missing end must not pass for a whole one."""
        if not (outcome := self.element.get_property("outcome")):
            return
        name, media, options = self.source.name, self.source.media, self.options
        end, complaint = outcome.get_value("end"), outcome.get_value("complaint")
        if outcome.get_value("failed") or not end:
            lack = "it has no frames in that time." if options.trims else "it has no frames."
            raise Failure(f'Cannot use "{name}" as video: {complaint or lack}')
        for relay in self.relays:
            if relay.process.poll():
                raise Failure(f'Cannot read "{name}" to its end: {"".join(relay.finish()[1][:1])}')
        if complaint and media.duration:
            stated = min(media.duration - options.start, options.duration or media.duration)
            if end + 0.5 / media.rate < stated + media.start * self.source.keeps_clock:
                raise Failure(f'"{name}" is cut short at {end:.2f} s: {complaint}')
        if complaint:
            note(f'"{name}" is damaged: {complaint}')
        kept, _, others = outcome.get_value("sizes").partition(", ")
        if others:
            note(f"The size changes to {others} on the way. All is scaled to {kept}.")
