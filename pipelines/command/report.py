"""What the command says: failures, notes and progress."""

import sys
import time

CLEAR_LINE = "\r\033[K"


class Failure(Exception):
    """Its text is for the user."""


def note(text: str) -> None:
    print(f"{CLEAR_LINE if sys.stderr.isatty() else ''}cudafilters: {text}", file=sys.stderr)


class Progress:
    """A bar, on a terminal only."""

    WIDTH = 30
    INTERVAL = 0.2

    def __init__(self, duration: float | None) -> None:
        self.duration, self.frames = duration, 0
        self.start = self.shown = time.monotonic()

    def advance(self, position: float) -> None:
        self.frames += 1
        now = time.monotonic()
        if not sys.stderr.isatty() or (now < self.shown + self.INTERVAL and self.frames > 1):
            return
        self.shown, elapsed = now, now - self.start
        line = f"{self.frames} frames, {self.frames / elapsed:.0f} a second"
        if self.duration:
            share = min(max(position / self.duration, 1e-3), 1)
            minutes, seconds = divmod(round(elapsed / share - elapsed), 60)
            bar = "#" * round(share * self.WIDTH)
            line = f"[{bar:{self.WIDTH}}] {share:4.0%}  {line}, {minutes}:{seconds:02} left"
        print(CLEAR_LINE + line, end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if sys.stderr.isatty() and self.frames:
            print(file=sys.stderr)
