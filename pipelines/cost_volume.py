#!/usr/bin/python3
"""cost_volume.py INPUT

Reads the cost volume of side-by-side video from an appsink, as a NumPy array indexed by disparity,
row and column, and prints the disparity that fits most of each frame.
"""

import sys

import numpy as np
from frames import from_sample
from recipe import open_file, pull_samples

DISPARITIES = 64


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    pipeline = open_file(
        sys.argv[1],
        f"cudastereocost cost=census disparities={DISPARITIES} ! video/x-raw,format=GRAY8 ! "
        "appsink name=sink sync=false max-buffers=2",
    )
    for index, sample in enumerate(pull_samples(pipeline)):
        planes = from_sample(sample)
        volume = planes.reshape(DISPARITIES, -1, planes.shape[1])
        print(f"frame {index}: disparity {np.bincount(volume.argmin(axis=0).ravel()).argmax()}")


if __name__ == "__main__":
    main()
