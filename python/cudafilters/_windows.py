"""From an array of any shape and type, and a window, to the library's call."""

import ctypes
import math
from collections.abc import Sequence
from ctypes import POINTER, byref, c_double, c_int, c_int64, c_size_t, c_void_p, sizeof
from typing import Any

from ._arrays import TYPES, Destination, form_of, kind_of, type_name
from ._job import place_of
from ._library import WAIT, Handle, check, lib
from ._recent import kept

RANK, MEAN, GAUSSIAN = range(3)
MODES = {"reflect": 0, "constant": 1, "nearest": 2, "mirror": 3, "wrap": 4}
MODES |= {"grid-mirror": 0, "grid-constant": 1, "grid-wrap": 4}
LARGEST_INT = 2**31 - 1


class Samples(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("data", c_void_p),
        *((name, c_int) for name in ("type", "memory", "axis_count")),
        ("shape", POINTER(c_size_t)),
    ]


class Axis(ctypes.Structure):
    _fields_ = [
        *((name, c_int) for name in ("axis", "size", "origin", "mode")),
        ("sigma", c_double),
    ]


class Window(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("operation", c_int),
        ("axis_count", c_int),
        ("axes", POINTER(Axis)),
        ("rank", c_int64),
        ("constant", c_double),
        ("omits_nan", c_int),
    ]


lib.cudafilters_filter_array.argtypes = [c_void_p] * 5


def axis_of(axis: int, size: int, origin: int = 0, mode: str = "nearest", sigma: float = 0) -> Axis:
    """Huge numbers stay huge for the library to refuse, where ctypes would wrap them."""
    if mode not in MODES:
        raise RuntimeError(f"mode is one of {', '.join(MODES)}, not {mode!r}.")
    size, origin = (max(min(number, LARGEST_INT), -LARGEST_INT) for number in (size, origin))
    return Axis(axis, size, origin, MODES[mode], sigma)


def samples_in(axes: Sequence[Axis]) -> int:
    return math.prod(axis.size for axis in axes)


def window_of(
    operation: int,
    axes: Sequence[Axis],
    rank: int = 0,
    constant: float = 0,
    omits_nan: bool = False,
) -> Window:
    listed = (Axis * len(axes))(*axes)
    return Window(sizeof(Window), operation, len(axes), listed, rank, constant, omits_nan)


def code_of(type: str) -> int:
    if type not in TYPES:
        error = NotImplementedError if type.startswith("complex") else TypeError
        raise error(f"Samples must be one of {', '.join(TYPES)}, not {type}.")
    return list(TYPES).index(type)


def filter_array(array: Any, window: Window, output: Any, backend: str) -> Any:
    """`output` is an array, a type, or None for the input's."""
    kind = kind_of(array.__class__)
    traits, address, _held = kind.read(array)
    form = form_of(traits)
    code = code_of(form.type)
    if not form.is_tight:
        _, address, _held = kind.read(_copy := kind.tight_copy(array))
    given = output if hasattr(output, "__dlpack__") and not isinstance(output, type) else None
    made = form.type if output is None else type_name(output if given is None else given.dtype)
    made_code, place = code_of(made), place_of(form.gpu, backend)
    to = Destination(kind, array, form.shape, made, form.gpu, given)
    to.keep_clear_of(form.tightened(), address, may_be_it=True)
    shape = (c_size_t * len(form.shape))(*form.shape)
    ends = [
        Samples(sizeof(Samples), data, own, form.gpu is not None, len(shape), shape)
        for data, own in ((address, code), (to.address(), made_code))
    ]
    handle = kept(place, lambda: Handle("median", place))
    stream = WAIT if form.gpu is None else kind.stream(form.gpu)
    check(lib.cudafilters_filter_array(handle.pointer, *map(byref, ends), byref(window), stream))
    return to.deliver(kind.finish(array, to.made))
