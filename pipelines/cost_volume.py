#!/usr/bin/python3
"""cost_volume.py INPUT

Reads the cost volume of side-by-side video from an appsink, as a NumPy array indexed by disparity,
row and column, and prints the disparity that fits most of each frame.
"""

import sys

import numpy as np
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
        shape = sample.get_caps().get_structure(0)
        width, height = shape.get_value("width"), shape.get_value("height") // DISPARITIES
        buffer = sample.get_buffer()
        cells = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.uint8)
        volume = cells.reshape(DISPARITIES, height, -1)[:, :, :width]  # rows are padded to 4 bytes
        print(f"frame {index}: disparity {np.bincount(volume.argmin(axis=0).ravel()).argmax()}")


if __name__ == "__main__":
    main()
