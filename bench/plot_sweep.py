#!/usr/bin/python3
"""cudafilters-bench sweep | plot_sweep.py OUTPUT.png

Draws time against size, for each type of sample.
"""

import csv
import sys

import matplotlib.pyplot as plt

PANELS = [
    ("Box, 4K gray", "blur:{}:3840x2160:", "radius"),
    ("Gaussian, 4K gray", "blur:{}:3840x2160:", "sigma"),
    ("Median, 1080p gray", "median:{}:1920x1080:frames=1,", "radius"),
]
CURVES = {"GRAY8": "8 bits", "GRAY16_LE": "16 bits", "GRAY_F32": "float"}


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    rows = [(*row["case"].rsplit("=", 1), row["us"]) for row in csv.DictReader(sys.stdin)]
    figure, panels = plt.subplots(1, len(PANELS), figsize=(12, 3.6), layout="tight")
    for panel, (title, work, parameter) in zip(panels, PANELS, strict=True):
        for name, label in CURVES.items():
            walk = work.format(name) + parameter
            points = sorted((float(size), float(us)) for case, size, us in rows if case == walk)
            panel.loglog(*zip(*points, strict=True), ".-", label=label)
        panel.set(title=title, xlabel=parameter, ylabel="µs a frame")
        panel.grid(alpha=0.3, which="both")
    panels[0].legend()
    figure.savefig(sys.argv[1], dpi=90)


if __name__ == "__main__":
    main()
