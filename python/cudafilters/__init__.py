"""Exact, fast image filters for NumPy, PyTorch, CuPy and any other array with DLPack.

>>> import cudafilters as cf
>>> smooth = cf.blur(image, sigma=3)

Samples are uint8, uint16 or float32. The result is of the input's kind and device. An array on a
GPU is filtered there, on its library's current stream. Any other is filtered on the GPU if there is
one, and otherwise on the CPU.
"""

from ._camera import Camera, camera
from ._filters import (
    Filter,
    blur,
    cost_volume,
    denoise,
    flare,
    median,
    nlm,
    rectify,
    redact,
    release_memory,
    stereo,
)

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
