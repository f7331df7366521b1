"""Writing a file so that a failure, or Ctrl-C, leaves what was there."""

import contextlib
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from .report import Failure, note


@contextlib.contextmanager
def writing(name: object) -> Iterator[None]:
    """Blames the output for what the system refuses. A closed pipe is no one's fault."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Failure(f'Cannot write "{name}": {error.strerror or error}.') from error


@contextlib.contextmanager
def replacing(output: Path, suffix: str | None = None) -> Iterator[Path]:
    """Yields a draft with a plain name, alone in its folder. It becomes the output on success."""
    with writing(output):
        if output.is_dir():
            raise Failure(f'"{output}" is a folder. Name a file in it.')
        is_file = output.is_file() or not output.exists()  # not a FIFO or a device
        target = Path(os.path.realpath(output)) if is_file else output
        if target.exists() and not os.access(target, os.W_OK):
            raise Failure(f'"{output}" is write-protected.')
        with tempfile.TemporaryDirectory(
            prefix=".cudafilters-", dir=target.parent if is_file else None
        ) as folder:
            draft = Path(folder, "draft" + (suffix or output.suffix).lower())
            yield draft
            with draft.open("rb") as finished:
                if is_file:
                    os.fsync(finished.fileno())
                    take_place_of(draft, target)
                else:
                    with target.open("wb") as stream:
                        shutil.copyfileobj(finished, stream)


def is_folder(word: str) -> bool:
    """A folder with a suffix is more likely a mistake, unless it is written with a slash."""
    return word != "-" and (word.endswith("/") or (Path(word).is_dir() and not Path(word).suffix))


@contextlib.contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yields an empty folder, whose files go into the given one on success."""
    beside = folder if folder.is_dir() else folder.absolute().parent
    with writing(folder), tempfile.TemporaryDirectory(prefix=".cudafilters-", dir=beside) as drafts:
        yield Path(drafts)
        folder.mkdir(exist_ok=True)
        for draft in sorted(Path(drafts).iterdir()):
            take_place_of(draft, folder / draft.name)


def take_place_of(draft: Path, target: Path) -> None:
    if target.exists():
        with contextlib.suppress(PermissionError):
            os.chown(draft, target.stat().st_uid, target.stat().st_gid)
        shutil.copymode(target, draft)
    draft.replace(target)


def run_program(main: Callable[[], None]) -> None:
    """Turns failures into messages, and lets a signal unwind, so that drafts are removed."""
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        main()
    except Failure as failure:
        note(str(failure))
        sys.exit(1)
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)  # as a shell reports it, and with no last flush
    except KeyboardInterrupt:
        note("Interrupted. No file was written.")
        sys.exit(128 + signal.SIGINT)
