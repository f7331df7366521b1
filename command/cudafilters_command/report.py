"""What the command says: failures, notes and progress."""

import functools
import sys
import time

CLEAR_LINE = "\r\033[K"


class Failure(Exception):
    """Its text is for the user."""


def note(text: str) -> None:
    print(f"{CLEAR_LINE if sys.stderr.isatty() else ''}cudafilters: {text}", file=sys.stderr)


note_once = functools.cache(note)


class Progress:
    """A bar, on a terminal only."""

    WIDTH = 30
    INTERVAL = 0.2

    def __init__(self, duration: float | None) -> None:
        self.duration, self.is_shown = duration, False
        self.start = self.shown = time.monotonic()

    def show(self, frames: int, position: float) -> None:
        now = time.monotonic()
        if (
            not sys.stderr.isatty()
            or not frames
            or (self.is_shown and now < self.shown + self.INTERVAL)
        ):
            return
        self.is_shown, self.shown, elapsed = True, now, now - self.start
        line = f"{frames} frames, {frames / elapsed:.0f} a second"
        if self.duration:
            share = min(max(position / self.duration, 1e-3), 1)
            minutes, seconds = divmod(round(elapsed / share - elapsed), 60)
            bar = "#" * round(share * self.WIDTH)
            line = f"[{bar:{self.WIDTH}}] {share:4.0%}  {line}, {minutes}:{seconds:02} left"
        print(CLEAR_LINE + line, end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self.is_shown:
            print(file=sys.stderr)


def note_uncovered(uncovered: int, frames: int) -> None:
    note(f"{uncovered} of {frames} frames had nothing covered.")
