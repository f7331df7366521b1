#!/usr/bin/python3
"""Scores cudastereo and OpenCV's StereoSGBM. Arguments such as paths=8 set properties."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from element import Image, data_folder, run


@dataclass(frozen=True)
class Pair:
    name: str
    left: Image
    right: Image
    truth: Image
    counts: Image
    disparities: int
    tolerance: int


def load_pair(folder: Path) -> Pair:
    truth = cv2.imread(str(folder / "disp.png"), cv2.IMREAD_UNCHANGED) / 256
    mask = cv2.imread(str(folder / "nonocc.png"), cv2.IMREAD_GRAYSCALE)
    left, right = (cv2.imread(str(folder / f"{view}.png")) for view in ("left", "right"))
    counts = (mask == 255) & (truth > 0)
    disparities = 64 if truth[counts].max() < 64 else 128
    tolerance = 3 if "kitti" in folder.name else 1
    return Pair(folder.name, left, right, truth, counts, disparities, tolerance)


def as_real_cameras(pair: Pair) -> Pair:
    """The right view 15% darker, and noise of sigma 3 on both."""
    random = np.random.default_rng(1)
    left, right = (
        np.clip(np.rint(gain * view + random.normal(0, 3, view.shape)), 0, 255).astype(np.uint8)
        for gain, view in ((1.0, pair.left), (0.85, pair.right))
    )
    return replace(pair, left=left, right=right)


def one_row_off(pair: Pair) -> Pair:
    return replace(pair, right=np.vstack([pair.right[:1], pair.right[:-1]]))


def run_ours(pair: Pair, **more: object) -> Image:
    properties = dict(argument.split("=", 1) for argument in sys.argv[1:])
    frame = np.hstack([pair.left, pair.right])
    return run("cudastereo", [frame], disparities=pair.disparities, **properties, **more)[0][0]


def match_ours(pair: Pair) -> Image:
    codes = run_ours(pair)
    return np.where(codes > 0, codes / 256, np.inf)


def fill_from_background(disparity: Image) -> Image:
    def nearest_before(values: Image) -> Image:
        columns = np.where(np.isfinite(values), np.arange(values.shape[1]), 0)
        return np.take_along_axis(values, np.maximum.accumulate(columns, axis=1), axis=1)

    filled: Image = np.minimum(
        nearest_before(disparity), nearest_before(disparity[:, ::-1])[:, ::-1]
    )
    return filled


def match_opencv(pair: Pair) -> Image:
    """8 paths, colour, block 3. The views are padded so that it matches their left edge too."""
    matcher = cv2.StereoSGBM.create(
        numDisparities=pair.disparities,
        blockSize=3,
        P1=8 * 3 * 9,
        P2=32 * 3 * 9,
        disp12MaxDiff=1,
        uniquenessRatio=10,
        speckleWindowSize=100,
        speckleRange=2,
        mode=cv2.STEREO_SGBM_MODE_HH,
    )
    margin = ((0, 0), (pair.disparities, 0), (0, 0))
    codes = matcher.compute(np.pad(pair.left, margin, "edge"), np.pad(pair.right, margin, "edge"))
    return fill_from_background(np.where(codes >= 0, codes / 16, np.inf)[:, pair.disparities :])


def wrong(match: Callable[[Pair], Image], pair: Pair) -> Image:
    return np.asarray(np.abs(match(pair) - pair.truth)[pair.counts] > pair.tolerance)


def wrong_among_confident(pair: Pair) -> Image:
    order = np.argsort(run_ours(pair, output="confidence")[pair.counts])
    return np.asarray(wrong(match_ours, pair)[order[order.size // 5 :]])


def percent(errors: Iterable[Image]) -> str:
    return f"{100 * np.mean([error.mean() for error in errors]):.2f}"


def free_space(pair: Pair) -> Image:
    """Valid, and more than twice as far as it is."""
    too_far = match_ours(pair) < np.minimum(pair.truth / 2, pair.truth - 3)
    return np.asarray(too_far[pair.counts])


def at_half_confidence(pair: Pair) -> tuple[Image, Image]:
    """Which pixels are valid, and which of those are wrong."""
    valid = run_ours(pair, min_confidence=0.5)[pair.counts] > 0
    return valid, wrong(match_ours, pair)[valid]


def main() -> None:
    sets = {
        name: [load_pair(folder) for folder in sorted((data_folder() / name).iterdir())]
        for name in ("stereo", "stereo-more", "stereo-blank")
    }
    print("| % | free space | valid at 0.5 | wrong of those |\n|---|---|---|---|")
    for name, pairs in sets.items():
        valid, errors = map(percent, zip(*map(at_half_confidence, pairs), strict=True))
        print(f"| `{name}` | {percent(map(free_space, pairs))} | {valid} | {errors} |")
    print("\n| % wrong | cudastereo | its most confident 80% | StereoSGBM |\n|---|---|---|---|")
    for name, pairs in sets.items():
        for label, changed in (
            (f"`{name}`", pairs),
            ("one row off", list(map(one_row_off, pairs))),
            ("darker and noisy", list(map(as_real_cameras, pairs))),
        ):
            ours, theirs = (
                percent(wrong(m, p) for p in changed) for m in (match_ours, match_opencv)
            )
            print(
                f"| {label} | {ours} | {percent(map(wrong_among_confident, changed))} | {theirs} |"
            )


if __name__ == "__main__":
    main()
