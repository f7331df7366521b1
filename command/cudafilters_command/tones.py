"""Between the samples of floats and of integers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[Any]

KNEE = 0.5  # light below this is shown as it is


def converted(samples: Image, kind: str) -> Image:
    """Floats are linear light with premultiplied alpha, and integers sRGB with straight alpha."""
    was_float = samples.dtype == np.float32
    values = (
        np.nan_to_num(samples) if was_float else samples / np.float32(np.iinfo(samples.dtype).max)
    )
    has_alpha = values.ndim == 3 and values.shape[2] == 4
    color, alpha = (values[..., :3], values[..., 3:]) if has_alpha else (values, np.float32(1))
    if kind == "float32":
        color[...] = alpha * np.where(
            color <= 0.04045, color / 12.92, ((color + 0.055) / 1.055) ** 2.4
        )
        return values
    if was_float:
        light = np.clip(color / np.maximum(alpha, 1e-6), 0, 1e3)
        light = np.where(light < KNEE, light, 1 - (1 - KNEE) * np.exp((KNEE - light) / (1 - KNEE)))
        color[...] = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    result: Image = np.rint(values.clip(0, 1) * np.iinfo(kind).max).astype(kind)
    return result
