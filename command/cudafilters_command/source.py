"""Where the frames come from: a file, a folder of stills, a camera or a pipe."""

import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from .ffmpeg import url_of
from .media import Media, probe
from .options import Options
from .report import Failure

STILLS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".exr", ".hdr", ".dpx")
HEAD_BYTES = 5_000_000  # FFmpeg's own probesize


@dataclass
class Source:
    name: str
    media: Media
    opening: list[str]
    """FFmpeg's arguments that name it, with its URL last."""
    keeps_clock: bool
    """Its times are kept as they are. Otherwise they start at 0, and FFmpeg closes their jumps."""
    head: Path | None = None
    """What was taken from a pipe to probe it. The arguments then read a copy, made in passing."""
    is_camera: bool = False
    stills: list[Path] = field(default_factory=list)
    trim: list[str] = field(default_factory=list)

    @property
    def arguments(self) -> list[str]:
        return [*self.trim, *self.opening]


def check_readable(path: Path | None) -> None:
    if path and not os.access(path, os.R_OK):
        raise Failure(f'There is no file "{path}" that can be read.')


def stills_in(folder: Path) -> list[Path]:
    """In the order of their names, where a number counts by its value."""
    stills = [p for p in folder.iterdir() if p.suffix.lower() in STILLS and p.name[0] != "."]
    kinds = sorted({still.suffix.lower() for still in stills})
    if len(kinds) != 1:
        raise Failure(
            f'"{folder}" must hold stills of one kind, not {" and ".join(kinds) or "none"}.'
        )
    return sorted(stills, key=lambda p: re.sub("[0-9]+", lambda n: n[0].zfill(20), p.name))


def part_of(stills: list[Path], options: Options) -> list[Path]:
    rate = options.rate or 25
    end = None if options.duration is None else round((options.start + options.duration) * rate)
    if part := stills[round(options.start * rate) : end]:
        return part
    raise Failure(f"None of the {len(stills)} stills lies in that time.")


def open_sequence(folder: Path, options: Options, scratch: Path) -> Source:
    """FFmpeg wants a numbered pattern, so it gets one of links."""
    stills = part_of(stills_in(folder), options)
    suffix = stills[0].suffix.lower()
    for number, still in enumerate(stills):
        (scratch / f"{number}{suffix}").symlink_to(still.absolute())
    pattern = f"{url_of(scratch).replace('%', '%%')}/%d{suffix}"
    arguments = ["-f", "image2", "-framerate", str(options.rate or 25), "-i", pattern]
    return Source(str(folder), probe(folder, arguments), arguments, True, stills=stills)


def open_source(path: Path | None, options: Options, scratch: Path) -> Source:
    """None is standard input. `scratch` is an empty folder."""
    check_readable(path)
    if path and path.is_dir():
        return open_sequence(path, options, scratch)
    name, head = str(path or "-"), None
    is_camera = path is not None and path.is_char_device()
    if path and (is_camera or path.is_file()):
        probed = arguments = [*(["-f", "v4l2"] if is_camera else []), "-i", url_of(path)]
    else:
        if path:
            os.dup2(os.open(path, os.O_RDONLY), sys.stdin.fileno())
        head = scratch / "head"
        with head.open("wb") as file:
            while data := os.read(sys.stdin.fileno(), HEAD_BYTES - file.tell()):
                file.write(data)
        probed, arguments = ["-i", url_of(head)], ["-i", url_of(scratch / "copy")]
    media = probe(name, probed)
    if head:  # which was not all of it
        media.format.pop("duration", None)
        media.video.pop("duration", None)
    trim = ["-ss", str(options.start)] if options.start else []
    trim += ["-t", str(options.duration)] if options.duration else []
    keeps_clock = not trim and not media.has_broadcast_clock
    return Source(name, media, arguments, keeps_clock, head, is_camera, trim=trim)
