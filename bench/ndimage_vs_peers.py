#!/usr/bin/python3
"""Times cudafilters.ndimage beside CuPy's, or with --cpu beside SciPy's, in milliseconds."""

import importlib
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import cudafilters as cf
from cudafilters import ndimage

ON_CPU = "--cpu" in sys.argv
arrays: Any = importlib.import_module("numpy" if ON_CPU else "cupy")
peer = importlib.import_module("scipy.ndimage" if ON_CPU else "cupyx.scipy.ndimage")

VOLUME = (32, 128, 128) if ON_CPU else (128, 512, 512)
BATCH = (16 if ON_CPU else 256, 224, 224, 3)
CASES = [
    ("median", "uint16", VOLUME, 3),
    ("median", "uint16", VOLUME, 5),
    ("median", "float32", VOLUME, 7),
    ("median", "float64", VOLUME, 5),
    ("median", "int16", VOLUME, 4),
    ("median", "float32", (1_000_000,), 201),
    ("gaussian", "float32", VOLUME, 2),
    ("uniform", "float32", VOLUME, 15),
    ("maximum", "uint8", VOLUME, 5),
    ("gaussian", "uint8", BATCH, (0, 2, 2, 0)),
    ("cf.blur", "uint8", BATCH, (0, 2, 2, 0)),
]


def milliseconds(call: Callable[[], object]) -> float:
    """By the wall clock, until the GPU is done."""

    def seconds(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        if not ON_CPU:
            arrays.cuda.Device().synchronize()
        return (time.perf_counter() - start) / count

    seconds(1)
    count = int(0.02 / seconds(1)) + 1
    return 1000 * statistics.median(seconds(count) for _ in range(3))


def calls_of(name: str, array: Any, size: Any) -> tuple[Callable[[], object], ...]:
    """Ours and theirs."""
    backend = "cpu" if ON_CPU else "cuda"
    if name == "cf.blur":
        return (
            lambda: cf.blur(array, sigma=size[1], layout="NHWC", backend=backend),
            lambda: peer.gaussian_filter(array, size),
        )
    ours, theirs = (getattr(module, f"{name}_filter") for module in (ndimage, peer))
    return lambda: ours(array, size, backend=backend), lambda: theirs(array, size)


def main() -> None:
    print("| Filter | Type | Shape | Size or sigma | Ours | Theirs |\n" + "|---" * 6 + "|")
    for name, kind, shape, size in CASES:
        array = (arrays.random.random(shape) * (255 if kind == "uint8" else 4000)).astype(kind)
        times = map(milliseconds, calls_of(name, array, size))
        row = name, kind, "×".join(map(str, shape)), size, *(f"{ms:.3f}" for ms in times)
        print("|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    main()
