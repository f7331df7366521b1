#!/usr/bin/python3
"""Times the CPU back end beside OpenCV on the same cores, in milliseconds a frame."""

import statistics
import time
from collections.abc import Callable

import cv2
import numpy as np
from cpu_vs_ffmpeg import time_ours

ROUNDS = 5
EDGE = cv2.BORDER_REPLICATE

chance = np.random.default_rng(1)
BYTES = chance.integers(0, 256, (1080, 1920), np.uint8)
DEEP = chance.integers(0, 65536, (1080, 1920), np.uint16)
LEFT, RIGHT = BYTES[:480, :640].copy(), BYTES[:480, 20:660].copy()
MATCHER = cv2.StereoSGBM_create(0, 64, 5, 200, 800, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY)

HD = "GRAY8:1920x1080"
CASES: list[tuple[str, str, Callable[[], object]]] = [
    (f"blur:{HD}:radius=1", "blur", lambda: cv2.blur(BYTES, (3, 3), borderType=EDGE)),
    (f"blur:{HD}:radius=15", "blur", lambda: cv2.blur(BYTES, (31, 31), borderType=EDGE)),
    (f"blur:{HD}:sigma=2", "GaussianBlur", lambda: cv2.GaussianBlur(BYTES, (0, 0), 2)),
    (f"blur:{HD}:sigma=20", "GaussianBlur", lambda: cv2.GaussianBlur(BYTES, (0, 0), 20)),
    (f"median:{HD}:frames=1,radius=1", "medianBlur", lambda: cv2.medianBlur(BYTES, 3)),
    (f"median:{HD}:frames=1,radius=2", "medianBlur", lambda: cv2.medianBlur(BYTES, 5)),
    (f"median:{HD}:frames=1,radius=7", "medianBlur", lambda: cv2.medianBlur(BYTES, 15)),
    ("median:GRAY16_LE:1920x1080:frames=1,radius=2", "medianBlur", lambda: cv2.medianBlur(DEEP, 5)),
    (
        f"nlm:{HD}:sigma-r=100,search-radius=10,patch-radius=3",
        "fastNlMeansDenoising",
        lambda: cv2.fastNlMeansDenoising(BYTES, None, 10, 7, 21),
    ),
    (
        "stereo:GRAY8:1280x480:disparities=64",
        "StereoSGBM, 3WAY",
        lambda: MATCHER.compute(LEFT, RIGHT),
    ),
]


def time_opencv(call: Callable[[], object]) -> float:
    """The median of at least two calls, and of as many as fit a fifth of a second."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < 0.2:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median_low(times)


def main() -> None:
    print(f"| Work | ours, ms | OpenCV {cv2.__version__} | its ms | ratio |\n|---|---|---|---|---|")
    ratios = []
    for work, name, call in CASES:
        # In turns, so that whatever else loads the cores weighs on both alike.
        rounds = [(time_ours(work), time_opencv(call)) for _ in range(ROUNDS)]
        ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
        ratios.append(ours / theirs)
        print(f"| `{work}` | {ours:.2f} | {name} | {theirs:.2f} | {ratios[-1]:.2f} |", flush=True)
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
