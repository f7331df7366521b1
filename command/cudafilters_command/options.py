"""The command line."""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from .elements import describe, version
from .report import note

CODECS = ("h264", "hevc", "vp9", "av1", "prores", "ffv1")
DEFAULT_QUALITY = 18
WORST_QUALITY = 51


@dataclass(frozen=True)
class Options:
    codec: str | None = None
    quality: int | None = None
    lossless: bool = False
    gain: float = 1
    format: str | None = None
    rate: Fraction | None = None
    start: float = 0
    duration: float | None = None
    compare: bool = False
    upright: bool = False
    strip: bool = False

    @property
    def trims(self) -> bool:
        return self.start > 0 or self.duration is not None

    def note_unused(self, reason: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) != getattr(Options, name):
                note(f"--{name} has no effect {reason}.")


def seconds(text: str) -> float:
    if not re.fullmatch(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)", text):
        raise ValueError
    return float(sum(float(part) * 60**i for i, part in enumerate(reversed(text.split(":")))))


def positive(kind: Callable[[str], float | Fraction]) -> Callable[[str], float | Fraction]:
    def number(text: str) -> float | Fraction:
        if re.search("/0+$", text) or not 0 < (value := kind(text)) < 1e30:
            raise argparse.ArgumentTypeError(f"it must be above 0, not {text}")
        return value

    return number


def parser_for(usage: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cudafilters",
        usage,
        description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
    )
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    add("--codec", help=f"{', '.join(CODECS)} or any encoder of FFmpeg (default: one that fits)")
    fidelity = parser.add_mutually_exclusive_group().add_argument
    fidelity(
        "--quality",
        type=int,
        metavar="N",
        help=f"from 0, the best, to {WORST_QUALITY} (default {DEFAULT_QUALITY})",
    )
    fidelity("--lossless", action="store_true", help="keep every sample that the elements make")
    add("--format", metavar="NAME", help="what a pipe or a folder gets, such as mkv or dpx")
    add("--rate", type=positive(Fraction), metavar="FPS", help="of a folder of stills (default 25)")
    add("--start", type=seconds, default=0, metavar="TIME", help="begin here, as in 90 or 1:30.5")
    add("--duration", type=positive(seconds), metavar="TIME", help="stop after this long")
    add("--compare", action="store_true", help="leave the left half as it was")
    add(
        "--upright",
        action="store_true",
        help="turn the picture as it is shown, before the elements",
    )
    add(
        "--strip",
        action="store_true",
        help="leave out other pictures, such as cover art, and the location",
    )
    add(
        "--gain",
        type=positive(float),
        default=1,
        metavar="X",
        help="multiply the light of an EXR or Radiance picture first",
    )
    # For the recipes, whose files may have any name and whose other words come after them.
    add("--input", help=argparse.SUPPRESS)
    add("--output", help=argparse.SUPPRESS)
    add("--version", action="store_true", help="show the version")
    add("-h", "--help", action="store_true", help="show this, and every element")
    return parser


def parse(parser: argparse.ArgumentParser, given: Sequence[str]) -> tuple[Options, list[str]]:
    """Also gives the other words. After `--`, a `-` among them is spelt as the file that it is."""
    options_end = given.index("--") if "--" in given else len(given)
    found = vars(parser.parse_intermixed_args(given[:options_end]))
    if found.pop("help"):
        print(parser.format_help() + describe())
        sys.exit()
    if found.pop("version"):
        print(f"cudafilters {version()}")
        sys.exit()
    if not 0 <= (found["quality"] or 0) <= WORST_QUALITY:
        parser.error(f"--quality is from 0 to {WORST_QUALITY}")
    words = [name for key in ("input", "output") if (name := found.pop(key)) is not None]
    words += found.pop("words") + ["./-" if w == "-" else w for w in given[options_end + 1 :]]
    return Options(**found), words


def path_or_pipe(word: str) -> Path | None:
    return None if word == "-" else Path(word)
