#!/usr/bin/python3
"""Times the CPU back end beside FFmpeg's filters on the same cores, in milliseconds a frame."""

import os
import subprocess
import time
from pathlib import Path

BENCH = Path(__file__).parent.parent / "build" / "bench" / "cudafilters-bench"
TWO_STAGE_BM3D = "split[a][b];[a]bm3d=20[c];[b][c]bm3d=20:estim=final:ref=1"

# Ours, theirs, and how many frames FFmpeg is timed over.
CASES = [
    ("blur:NV12:3840x2160:radius=7", "avgblur=7", 30),
    ("blur:NV12:3840x2160:radius=127", "avgblur=127", 30),
    ("blur:NV12:3840x2160:sigma=2", "gblur=2:steps=6", 30),
    ("blur:NV12:3840x2160:sigma=20", "gblur=20:steps=6", 30),
    ("median:GRAY8:1920x1080:frames=1,radius=1", "median=1", 20),
    ("median:GRAY8:1920x1080:frames=1,radius=7", "median=7", 20),
    ("median:GRAY8:1920x1080:frames=1,radius=63", "median=63", 20),
    ("median:GRAY16_LE:1920x1080:frames=1,radius=7", "median=7", 3),
    ("nlm:GRAY8:1920x1080:sigma-r=100,search-radius=10,patch-radius=3", "nlmeans=14:p=7:r=21", 2),
    ("denoise:GRAY8:1920x1080:", TWO_STAGE_BM3D, 1),
]
FORMATS = {"NV12": "yuv420p", "GRAY8": "gray", "GRAY16_LE": "gray16le"}


def time_ours(work: str) -> float:
    printed = subprocess.run([BENCH, "--cpu", work], capture_output=True, text=True, check=True)
    return float(printed.stdout.splitlines()[1].split(",")[-3]) / 1000


def time_ffmpeg(work: str, graph: str, frames: int) -> float:
    """On one frame of noise, looped, less the time that takes without the filter."""
    _, form, size, _ = work.split(":")
    source = f"color=gray:s={size},noise=alls=100:allf=u,format={FORMATS[form]},loop=-1:1"

    def seconds(filters: str) -> float:
        threads = str(len(os.sched_getaffinity(0)))
        command = ["ffmpeg", "-v", "error", "-filter_threads", threads, "-f", "lavfi", "-i", source]
        start = time.perf_counter()
        subprocess.run(
            [*command, "-vf", filters, "-frames:v", str(frames), "-f", "null", "-"], check=True
        )
        return time.perf_counter() - start

    return 1000 * (seconds(graph) - seconds("null")) / frames


def main() -> None:
    print("| Work | ours, ms | FFmpeg | its ms |\n|---|---|---|---|")
    for work, graph, frames in CASES:
        ours, theirs = time_ours(work), time_ffmpeg(work, graph, frames)
        print(f"| `{work}` | {ours:.1f} | `{graph}` | {theirs:.1f} |", flush=True)


if __name__ == "__main__":
    main()
