"""Times the Python package in a loop, beside CuPy's ndimage, in microseconds a call."""

import functools
import statistics
import time
from collections.abc import Callable
from typing import Any

import cudafilters as cf
import cupy
import torch
from cupyx.scipy import ndimage

ROUNDS = 5

CASES: list[tuple[Any, dict[str, int], Any, int]] = [
    (cf.blur, {"radius": 1}, ndimage.uniform_filter, 3),
    (cf.blur, {"radius": 7}, ndimage.uniform_filter, 15),
    (cf.blur, {"sigma": 3}, ndimage.gaussian_filter, 3),
    (cf.median, {"radius": 1}, ndimage.median_filter, 3),
    (cf.median, {"radius": 2}, ndimage.median_filter, 5),
    (cf.median, {"radius": 7}, ndimage.median_filter, 15),
]


def time_calls(call: Callable[[], object]) -> float:
    """By the wall clock, until the GPU is done."""

    def seconds(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / count

    seconds(1)
    count = int(0.01 / seconds(1)) + 1
    return 1e6 * statistics.median(seconds(count) for _ in range(ROUNDS))


def time_kernels(call: Callable[[], object]) -> float:
    """Calls are queued behind a stall, so that the GPU never waits for Python."""
    count, stall_cycles = 100, 20_000_000
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda._sleep(stall_cycles)
    start.record()
    for _ in range(count):
        call()
    end.record()
    end.synchronize()
    return float(1000 * start.elapsed_time(end) / count)


def main() -> None:
    print("| Call | Type | Its kernels | From PyTorch | From CuPy | ndimage |")
    print("|---" * 6 + "|")
    for kind in "uint8", "float32":
        array = (255 * cupy.random.random((1080, 1920))).astype(kind)
        tensor = torch.from_dlpack(array)
        for function, parameters, peer, size in CASES:
            on_torch, on_cupy = (
                functools.partial(function, a, **parameters) for a in (tensor, array)
            )
            theirs = functools.partial(peer, array, size, mode="nearest")
            loops = [time_calls(call) for call in (on_torch, on_cupy, theirs)]
            name = f"cf.{function.__name__}({', '.join(f'{k}={v}' for k, v in parameters.items())})"
            times = " | ".join(f"{us:.1f}" for us in (time_kernels(on_torch), *loops))
            print(f"| `{name}` | {kind} | {times} |", flush=True)


if __name__ == "__main__":
    main()
