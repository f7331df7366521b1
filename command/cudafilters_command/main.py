"""Filters the pictures of a video, a still or a folder of stills, and keeps everything else.

The container follows OUTPUT's name, and - is a pipe. What cannot be kept is said, and OUTPUT is
only replaced once it is complete. For example:

  cudafilters night.mp4 clean.mp4 cudadenoise lookahead=2 cudaflare adapt=1
"""

import sys

from .elements import parse_steps
from .options import parse, parser_for, path_or_pipe
from .output import is_folder
from .report import Failure
from .source import STILLS, check_readable
from .video import filter_video

USAGE = "cudafilters [OPTION...] [--] INPUT OUTPUT ELEMENT [property=value...] [ELEMENT...]"


def main() -> None:
    parser = parser_for(USAGE, __doc__)
    options, words = parse(parser, sys.argv[1:])
    if len(words) < 3:
        parser.error("it needs an INPUT, an OUTPUT and an ELEMENT; --help lists them")
    source, output = map(path_or_pipe, words[:2])
    steps = parse_steps(words[2:])
    check_readable(source)
    is_sequence = source is not None and source.is_dir()
    to_folder = is_folder(words[1]) or (is_sequence and output is not None and not output.suffix)
    is_still = source is not None and not is_sequence and source.suffix.lower() in STILLS
    is_one_file = output is not None and not to_folder and not output.is_dir()
    suffix = (output and output.suffix) or (source and source.suffix) or ""
    if is_one_file and is_still != (suffix.lower() in STILLS):
        raise Failure(
            f'"{words[0]}" and "{words[1]}" must both be video or folders, '
            f"or both be one of {', '.join(STILLS)}."
        )

    # FFmpeg would not keep the floats or the headers of stills, but only it runs other elements.
    if (
        source
        and output
        and (is_still or (is_sequence and to_folder and all(s.is_ours for s in steps)))
    ):
        from .still import filter_sequence, filter_still  # which takes a while to load

        (filter_still if is_still else filter_sequence)(source, output, steps, options)
    else:
        filter_video([source], output, to_folder, steps, options)
