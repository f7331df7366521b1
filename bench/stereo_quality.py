#!/usr/bin/python3
"""Scores cudastereo and OpenCV's StereoSGBM. Arguments such as paths=8 set properties."""

import sys
from collections.abc import Callable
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


def load_pair(folder: Path) -> Pair:
    truth = cv2.imread(str(folder / "disp.png"), cv2.IMREAD_UNCHANGED) / 256
    mask = cv2.imread(str(folder / "nonocc.png"), cv2.IMREAD_GRAYSCALE)
    left, right = (cv2.imread(str(folder / f"{view}.png")) for view in ("left", "right"))
    disparities = 64 if truth.max() < 64 else 128
    return Pair(folder.name, left, right, truth, (mask == 255) & (truth > 0), disparities)


def as_real_cameras(pair: Pair) -> Pair:
    """The right view 15% darker, and noise of sigma 3 on both."""
    random = np.random.default_rng(1)
    left, right = (
        np.clip(np.rint(gain * view + random.normal(0, 3, view.shape)), 0, 255).astype(np.uint8)
        for gain, view in ((1.0, pair.left), (0.85, pair.right))
    )
    return replace(pair, left=left, right=right)


def match_ours(pair: Pair) -> Image:
    properties = dict(argument.split("=", 1) for argument in sys.argv[1:])
    frame = np.hstack([pair.left, pair.right])
    (codes,), _ = run("cudastereo", [frame], disparities=pair.disparities, **properties)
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


def print_row(label: str, match: Callable[[Pair], Image], pairs: list[Pair]) -> None:
    errors = [100 * np.mean(np.abs(match(p) - p.truth)[p.counts] > 1) for p in pairs]
    cells = " | ".join(f"{error:.1f}" for error in errors)
    print(f"| {label} | {cells} | {np.mean(errors):.2f} |")


def main() -> None:
    pairs = [load_pair(folder) for folder in sorted((data_folder() / "stereo").iterdir())]
    degraded = [as_real_cameras(pair) for pair in pairs]
    print("| % wrong | " + " | ".join(pair.name for pair in pairs) + " | mean |")
    print("|---" * (len(pairs) + 2) + "|")
    print_row("cudastereo", match_ours, pairs)
    print_row("StereoSGBM", match_opencv, pairs)
    print_row("cudastereo, real cameras", match_ours, degraded)
    print_row("StereoSGBM, real cameras", match_opencv, degraded)


if __name__ == "__main__":
    main()
