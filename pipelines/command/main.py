"""Filters the pictures of a video or a still, and keeps everything else.

The container follows OUTPUT's name. What cannot be kept is said before the work starts, and OUTPUT
is only replaced once it is complete. For example:

  cudafilters night.mp4 clean.mp4 cudadenoise lookahead=2 cudaflare adapt=1
"""

import argparse
import os
import sys
from pathlib import Path

from .elements import describe, parse_steps
from .encoding import DEFAULT_QUALITY, ENCODERS, Wishes
from .output import replacing
from .report import Failure

STILLS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".exr", ".hdr")
WORST_QUALITY = 51


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "cudafilters",
        "cudafilters [OPTION...] [--] INPUT OUTPUT ELEMENT [property=value...] [ELEMENT...]",
        __doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
    )
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "--codec",
        help=f"{', '.join(ENCODERS)} or any encoder of FFmpeg (default: one that fits)",
    )
    fidelity = parser.add_mutually_exclusive_group()
    fidelity.add_argument(
        "--quality",
        type=int,
        metavar="N",
        help=f"from 0, the best, to {WORST_QUALITY} (default {DEFAULT_QUALITY})",
    )
    fidelity.add_argument(
        "--lossless", action="store_true", help="keep every sample that the elements make"
    )
    parser.add_argument(
        "--gain",
        type=float,
        default=1,
        metavar="X",
        help="multiply the light of an EXR or Radiance picture first",
    )
    parser.add_argument("-h", "--help", action="store_true", help="show this, and every element")
    given = sys.argv[1:]
    options_end = given.index("--") if "--" in given else len(given)
    arguments = parser.parse_intermixed_args(given[:options_end])
    arguments.words += given[options_end + 1 :]
    if arguments.help:
        print(parser.format_help() + describe())
        parser.exit()
    if len(arguments.words) < 3:
        parser.error("it needs an INPUT, an OUTPUT and an ELEMENT; --help lists them")
    if not 0 <= (arguments.quality or 0) <= WORST_QUALITY or not 0 < arguments.gain < 1e30:
        parser.error(f"--quality is from 0 to {WORST_QUALITY}, and --gain above 0")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    source, output = map(Path, arguments.words[:2])
    steps = parse_steps(arguments.words[2:])
    wishes = Wishes(arguments.codec, arguments.quality, arguments.lossless)
    if not source.is_file() or not os.access(source, os.R_OK):
        raise Failure(f'There is no file "{source}" that can be read.')
    suffix = (output.suffix or source.suffix).lower()
    if (suffix in STILLS) != (source.suffix.lower() in STILLS) and not output.is_dir():
        raise Failure(
            f'"{source}" and "{output}" must both be video, or both be one of {", ".join(STILLS)}.'
        )

    # Each of these takes a while to load.
    with replacing(output, suffix) as draft:
        if suffix in STILLS:
            from .still import filter_still

            filter_still(source, draft, steps, wishes, arguments.gain)
        else:
            from .video import filter_video

            filter_video(source, draft, steps, wishes)
