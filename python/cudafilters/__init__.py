"""Exact, fast image filters for NumPy, PyTorch, CuPy and any other array with DLPack.

>>> import cudafilters as cf
>>> smooth = cf.blur(image, sigma=3)

For volumes, and in place of SciPy, see cudafilters.ndimage.

The result is of the input's kind and device. An array on a
GPU is filtered there, on its library's current stream. Any other is filtered on the GPU if there is
one, and otherwise on the CPU.
"""

from . import ndimage as ndimage
from ._camera import Camera, camera
from ._filters import (
    blur,
    cost_volume,
    denoise,
    flare,
    median,
    nlm,
    rectify,
    redact,
    stereo,
)
from ._library import lib as _lib
from ._recent import release_memory
from ._stream import Filter

__version__: str = _lib.cudafilters_version().decode()

__all__ = [
    "Camera",
    "Filter",
    "blur",
    "camera",
    "cost_volume",
    "denoise",
    "flare",
    "median",
    "nlm",
    "rectify",
    "redact",
    "release_memory",
    "stereo",
]
