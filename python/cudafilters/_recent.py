"""A thread's latest jobs, with their memory, so that a loop neither allocates nor plans."""

import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

Kept = TypeVar("Kept")

JOBS_KEPT = 8


class Recent(threading.local):
    def __init__(self) -> None:
        self.jobs: dict[object, Any] = {}


recent = Recent()


def kept(key: object, make: Callable[[], Kept]) -> Kept:
    jobs = recent.jobs
    job: Kept | None = jobs.get(key)
    if job is None:
        job = jobs[key] = make()
        if len(jobs) > JOBS_KEPT:
            del jobs[next(iter(jobs))]
    return job


def release_memory() -> None:
    """Frees the working memory that the functions keep for this thread's latest calls."""
    recent.jobs.clear()


os.register_at_fork(after_in_child=release_memory)
