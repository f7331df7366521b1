#!/usr/bin/python3
"""cudafilters-bench sweep | plot_sweep.py OUTPUT.png

Draws time against radius, ours beside NPP's.
"""

import csv
import sys

import matplotlib.pyplot as plt

TITLES = {
    "box": "Box, 4K RGBx and RGBA64",
    "gauss": "Gaussian, the same (radius = 3 sigma)",
    "median": "Median, 1080p gray",
}
CURVES = [
    ("", "us", "cudafilters", "C2"),
    ("-deep", "us", "cudafilters, 16 bits", "C0"),
    ("", "yardstick_us", "NPP", "C7"),
]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    rows = list(csv.DictReader(sys.stdin))
    figure, panels = plt.subplots(1, len(TITLES), figsize=(12, 3.6), sharey=True, layout="tight")
    for panel, (name, title) in zip(panels, TITLES.items(), strict=True):
        for suffix, column, label, color in CURVES:
            points = [
                (int(row["case"].partition("@")[2]), float(row[column]))
                for row in rows
                if row["case"].startswith(f"{name}{suffix}@") and row[column]
            ]
            panel.loglog(*zip(*points, strict=True), ".-", color=color, label=label)
        panel.set(title=title, xlabel="radius")
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("µs a frame")
    panels[0].legend()
    figure.savefig(sys.argv[1], dpi=90)


if __name__ == "__main__":
    main()
