"""What the quality scripts share: the test data, and the recipes' way to run an element."""

import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "pipelines"))

from frames import Image, run
from scene import with_grain

__all__ = ["Image", "data_folder", "run", "with_grain"]


def data_folder() -> Path:
    if "CUDAFILTERS_DATA" not in os.environ:
        sys.exit("Set CUDAFILTERS_DATA to the folder of test data; see docs/quality.md.")
    return Path(os.environ["CUDAFILTERS_DATA"])
