"""Seven filters of scipy.ndimage, for NumPy, PyTorch, CuPy and any other array with DLPack.

>>> from cudafilters import ndimage
>>> clean = ndimage.median_filter(volume, size=5)

They take SciPy's arguments, and also:

nan_policy: With "omit", the median and the two blurs leave NaN out of each window.
backend: "auto", "cuda", a card such as "cuda:1", or "cpu", for an array that is not on a GPU.
"""

import numbers
import operator
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

import numpy as np

from ._library import index_of
from ._windows import GAUSSIAN, MEAN, RANK, Axis, axis_of, filter_array, samples_in, window_of

__all__ = [
    "gaussian_filter",
    "maximum_filter",
    "median_filter",
    "minimum_filter",
    "percentile_filter",
    "rank_filter",
    "uniform_filter",
]

Ints = int | Sequence[int]
Modes = str | Sequence[str]
NanPolicy = Literal["propagate", "omit"]

# Errors have SciPy's types, and the words of its messages that callers match.
LEAST_SIGMA = 1e-15  # as in SciPy


def _array_and_axes(input: Any, axes: Ints | None) -> tuple[Any, list[int]]:
    array = input if hasattr(input, "__dlpack__") else np.asarray(input)
    count = len(array.shape)
    given = range(count) if axes is None else axes if isinstance(axes, Iterable) else [axes]
    if given is not axes and not isinstance(axes, numbers.Integral | None):
        raise ValueError(f"axes must be an integer, iterable of integers, or None, not {axes!r}.")
    given = [operator.index(axis) for axis in given]
    if not all(-count <= axis < count for axis in given):
        raise ValueError(f"An axis of {axes!r} is out of range for an array of {count} axes.")
    places = [axis % count for axis in given]
    if len(set(places)) < len(places):
        raise ValueError(f"axes must be unique, not {axes!r}.")
    return array, places


def _for_each(name: str, value: object, axes: Sequence[int]) -> list[Any]:
    values: Any = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [values] * len(axes)
    if len(listed := list(values)) != len(axes):
        raise RuntimeError(
            f"{name} has {len(listed)} values for {len(axes)} axes: "
            "a sequence argument must have length equal to input rank."
        )
    return listed


def _box(axes: Sequence[int], size: Ints, origin: Ints, mode: Modes) -> list[Axis]:
    each = _for_each("size", size, axes), _for_each("origin", origin, axes)
    return [
        axis_of(axis, int(length), operator.index(shift), border)
        for axis, length, shift, border in zip(
            axes, *each, _for_each("mode", mode, axes), strict=True
        )
    ]


def _size_of(size: Ints | None, footprint: Any, axes: Sequence[int]) -> Ints:
    if footprint is None:
        if size is None:
            raise RuntimeError("The filter needs a size or a footprint.")
        return size
    if size is not None:
        warnings.warn("ignoring size because footprint is set", stacklevel=4)
    chosen = np.array(footprint.tolist() if hasattr(footprint, "tolist") else footprint, bool)
    if chosen.ndim != len(axes):
        raise RuntimeError(
            f"footprint.ndim ({chosen.ndim}) must match len(axes) ({len(axes)}): "
            "a sequence argument must have length equal to input rank."
        )
    if not chosen.any():
        raise ValueError("The footprint has no samples.")
    if not chosen.all():
        raise NotImplementedError("A footprint must be a box, with every sample set.")
    return [chosen.shape[sorted(axes).index(axis)] for axis in axes]


def _omits(nan_policy: NanPolicy) -> bool:
    return bool(index_of("nan_policy", nan_policy, ("propagate", "omit")))


def _select(
    rank_among: Callable[[int], int],
    input: Any,
    size: Ints | None,
    footprint: Any,
    output: Any,
    mode: Modes,
    cval: float,
    origin: Ints,
    axes: Ints | None,
    backend: str,
    omits_nan: bool = False,
) -> Any:
    array, places = _array_and_axes(input, axes)
    box = _box(places, _size_of(size, footprint, places), origin, mode)
    count = samples_in(box)
    rank = rank_among(count)
    if count > 0 and not -count <= rank < count:
        raise RuntimeError(f"A rank of {rank} is not within the window's {count} samples.")
    rank += count * (rank < 0)
    is_extreme = rank in (0, count - 1)
    if not is_extreme and not isinstance(mode, str):
        raise RuntimeError("A sequence of modes only suits a minimum or a maximum.")
    if not is_extreme and sum(axis.size > 1 for axis in box) > 3:
        raise NotImplementedError("A rank filter takes up to three axes. Name them with axes=.")
    return filter_array(array, window_of(RANK, box, rank, cval, omits_nan), output, backend)


def median_filter(
    input: Any,
    size: Ints | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    nan_policy: NanPolicy = "propagate",
    backend: str = "auto",
) -> Any:
    """The median of a box around each sample. Of an even count, it is the upper of the middle two.

    >>> clean = ndimage.median_filter(volume, size=(3, 5, 5))
    """
    given = input, size, footprint, output, mode, cval, origin, axes, backend
    return _select(lambda count: count // 2, *given, _omits(nan_policy))


def percentile_filter(
    input: Any,
    percentile: float,
    size: Ints | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
) -> Any:
    """A percentile of a box around each sample. A negative one counts down from 100.

    >>> background = ndimage.percentile_filter(stack, 10, size=51, axes=0)
    """
    share = percentile + 100 * (percentile < 0)
    if not 0 <= share <= 100:
        raise RuntimeError(f"percentile must be from -100 to 100, not {percentile!r}.")
    given = input, size, footprint, output, mode, cval, origin, axes, backend
    return _select(lambda count: min(int(count * share / 100), count - 1), *given)


def rank_filter(
    input: Any,
    rank: int,
    size: Ints | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
) -> Any:
    """Of a box's samples in rising order, the one at an index. A negative one counts from the end.

    >>> second_largest = ndimage.rank_filter(image, -2, size=3)
    """
    given = input, size, footprint, output, mode, cval, origin, axes, backend
    return _select(lambda _: operator.index(rank), *given)


def minimum_filter(
    input: Any,
    size: Ints | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
) -> Any:
    """The least sample of a box around each.

    >>> eroded = ndimage.minimum_filter(mask, size=5)
    """
    return _select(lambda _: 0, input, size, footprint, output, mode, cval, origin, axes, backend)


def maximum_filter(
    input: Any,
    size: Ints | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
) -> Any:
    """The largest sample of a box around each.

    >>> peaks = image == ndimage.maximum_filter(image, size=9)
    """
    return _select(lambda _: -1, input, size, footprint, output, mode, cval, origin, axes, backend)


def uniform_filter(
    input: Any,
    size: Ints = 3,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    nan_policy: NanPolicy = "propagate",
    backend: str = "auto",
) -> Any:
    """The mean of a box around each sample.

    >>> filled = ndimage.uniform_filter(depth, size=7, nan_policy="omit")
    """
    array, places = _array_and_axes(input, axes)
    box = [axis for axis in _box(places, size, origin, mode) if axis.size > 1]
    return filter_array(array, window_of(MEAN, box, 0, cval, _omits(nan_policy)), output, backend)


def gaussian_filter(
    input: Any,
    sigma: float | Sequence[float],
    order: Ints = 0,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | Sequence[int | None] | None = None,
    axes: Ints | None = None,
    nan_policy: NanPolicy = "propagate",
    backend: str = "auto",
) -> Any:
    """A Gaussian blur that reaches `truncate` sigmas, or else `radius` samples.

    >>> smooth = ndimage.gaussian_filter(volume, sigma=(1, 2, 2))
    """
    array, places = _array_and_axes(input, axes)
    orders = _for_each("order", order, places)
    if any(orders):
        raise (ValueError if min(orders) < 0 else NotImplementedError)(
            f"order must be 0, not {order!r}."
        )
    radii = _for_each("radius", radius, places)
    each = _for_each("sigma", sigma, places), radii, _for_each("mode", mode, places)
    box = []
    for axis, width, given, border in zip(places, *each, strict=True):
        if width <= LEAST_SIGMA:
            continue
        reach = int(truncate * float(width) + 0.5) if given is None else given
        if not isinstance(reach, numbers.Integral) or reach < 0:
            raise ValueError(f"Radius must be a nonnegative integer, not {reach!r}.")
        box.append(axis_of(axis, 2 * int(reach) + 1, 0, border, width))
    return filter_array(
        array, window_of(GAUSSIAN, box, 0, cval, _omits(nan_policy)), output, backend
    )
