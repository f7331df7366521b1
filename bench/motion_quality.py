#!/usr/bin/python3
"""Scores what follows motion: the median on dust, and redaction on a detector's boxes.

motion_quality.py [FOLDER] reads the boxes from vtest.txt and tennis.txt there, which
examples/detect.py writes."""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from element import Image, data_folder, run

CLIPS = {
    "vtest": "video/vtest_768x576.mp4",
    "tennis": "clips/tennis/%02d.png",
    "parkour": "clips/parkour/%02d.jpg",
    "foreman": "video/foreman_cif.mp4",
}
KEPT = 5  # one frame in so many has its boxes


def load(name: str, count: int) -> Image:
    video, frames = cv2.VideoCapture(str(data_folder() / CLIPS[name])), list[Image]()
    while len(frames) < count and (frame := video.read()[1]) is not None:
        frames.append(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
    return np.array(frames)


def score_dust(name: str) -> None:
    clean, random = load(name, 20), np.random.default_rng(1)
    dirty = clean.copy()
    for frame in dirty:
        for _ in range(30):
            centre = random.integers(frame.shape[::-1]).tolist()
            cv2.circle(frame, centre, int(random.integers(1, 6)), int(random.choice([10, 245])), -1)

    def error(frames: Image | list[Image]) -> float:
        return float(np.mean((np.array(frames, float) - clean)[1:-1] ** 2))

    for motion in "false", "true":
        kept, left = (
            error(run("cudamedian3d", list(clip), lookahead=1, threshold=20, motion=motion)[0])
            for clip in (clean, dirty)
        )
        decibels = 10 * np.log10(255**2 / kept)
        print(f"{name} motion={motion}: clean {decibels:.1f} dB, {left / error(dirty):.0%} is left")


def score_cover(name: str, boxes: Image, **settings: object) -> None:
    frames = load(name, int(boxes[:, 0].max())).clip(1, 255)  # so that only the cover is 0
    is_kept = (boxes[:, 0] - 1) % KEPT == 0
    with tempfile.NamedTemporaryFile() as file:
        np.savetxt(file.name, boxes[is_kept], "%g", ",")
        outputs, _ = run("cudaredact", list(frames), detections_location=file.name, **settings)
    covered, shares = np.array(outputs) == 0, []
    wanted = np.zeros_like(covered)
    for frame, _, left, top, width, height in boxes[~is_kept, :6].astype(int) - (1, 0, 1, 1, 0, 0):
        box = np.s_[frame, max(top, 0) : top + height, max(left, 0) : left + width]
        wanted[box] = True
        shares.append(covered[box].mean())
    area = covered[wanted.any((1, 2))].sum() / wanted.sum()
    print(f"{name} {settings}: {np.mean(shares):.1%} is covered, with {area:.2f} times the area")


def main() -> None:
    for name in CLIPS:
        score_dust(name)
    for name in ("vtest", "tennis") if sys.argv[1:] else ():
        boxes = np.loadtxt(Path(sys.argv[1], f"{name}.txt"), delimiter=",", ndmin=2)
        for lookahead in 0, KEPT - 1:
            for follow in "false", "true":
                score_cover(name, boxes, follow=follow, lookahead=lookahead)


if __name__ == "__main__":
    main()
