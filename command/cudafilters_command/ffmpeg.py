"""Running FFmpeg, which is judged by its exit status and by what it made, not by its words."""

import contextlib
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

FFMPEG = ["ffmpeg", "-v", "repeat+error", "-nostdin", "-y"]


def url_of(path: Path) -> str:
    return f"file:{path.absolute()}"


def lines_of(log: bytes) -> list[str]:
    """Without the addresses that FFmpeg puts in front."""
    return re.sub(r"\[[^\]]+ @ \w+\] ", "", log.decode(errors="replace")).strip().splitlines()


def attempt(arguments: Sequence[str], folder: Path) -> str | None:
    """None if it succeeds, and else why not."""
    done = subprocess.run(
        [*FFMPEG, *arguments], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL
    )
    return None if done.returncode == 0 else next(iter(lines_of(done.stderr)), "FFmpeg failed.")


# glibc would hand each frame's pages back to the kernel, and fault them in again for the next. See
# mallopt(3), which allows an mmap threshold of 32 MiB at most.
KEEPS_PAGES = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}


class Helper:
    """A process at one end of a pipe. Ctrl-C does not reach it, but leaving the block kills it."""

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            command,
            stderr=self.log,
            start_new_session=True,
            env=KEEPS_PAGES | dict(os.environ),
            **options,
        )

    def __enter__(self) -> "Helper":
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(BrokenPipeError), self.process, self.log:
            self.process.kill()

    @property
    def output(self) -> int:
        assert self.process.stdout
        return self.process.stdout.fileno()

    def finish(self) -> tuple[bool, list[str]]:
        """Whether it succeeded, and what it complained of."""
        succeeded = self.process.wait() == 0
        self.log.seek(0)
        return succeeded, lines_of(self.log.read())
