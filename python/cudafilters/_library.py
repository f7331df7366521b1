"""libcudafilters through ctypes, which releases the GIL in every call. See cudafilters.h."""

import ctypes
import functools
import itertools
import math
import numbers
import os
import warnings
import weakref
from collections.abc import Mapping
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_ssize_t, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Value = bool | np.bool_ | int | float | str | os.PathLike[str] | None

WAIT = -1
BACKENDS = ("auto", "cuda", "cpu")
TRANSFERS = (None, "linear", "srgb", "bt709", "pq", "hlg")
INTEGER, BOOLEAN, NUMBER, CHOICE, TEXT = range(5)
ERRORS = {1: ValueError, 2: MemoryError, 3: RuntimeError, 4: OSError}


class Plane(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        *((f"{axis}_stride", c_ssize_t) for axis in ("channel", "pixel", "row", "frame")),
    ]


class Frames(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("format", c_char_p),
        *((name, c_int) for name in ("width", "height", "count", "memory")),
        ("planes", Plane * 4),
        *(
            (name, c_int)
            for name in ("is_clip", "is_interlaced", "transfer", "matrix", "range", "box_count")
        ),
        ("boxes", c_void_p),
        ("right", c_void_p),
    ]


class Description(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("name", c_char_p),
        ("meaning", c_char_p),
        ("kind", c_int),
        *((name, c_double) for name in ("minimum", "maximum", "initial")),
        ("initial_text", c_char_p),
    ]


class CameraFigures(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("values", c_double * 6)]


HERE = Path(__file__).parent
lib = ctypes.CDLL(str(HERE / (HERE / "library").read_text().strip()))
for function in lib.cudafilters_last_error, lib.cudafilters_filter_name, lib.cudafilters_choice:
    function.restype = c_char_p
lib.cudafilters_warning.restype = lib.cudafilters_version.restype = c_char_p
lib.cudafilters_apply.argtypes = [c_void_p] * 4
lib.cudafilters_feed.argtypes = [*[c_void_p] * 4, POINTER(c_int)]


def check(status: int) -> None:
    if status:
        raise ERRORS[status](lib.cudafilters_last_error().decode(errors="replace"))


def index_of(name: str, value: object, choices: tuple[str | None, ...]) -> int:
    if value not in choices:
        raise ValueError(f"{name} is one of {', '.join(map(repr, choices))}, not {value!r}.")
    return choices.index(value)


class Parameter(NamedTuple):
    name: str
    """As the element's property has it."""
    kind: int
    default: Value
    allowed: str
    meaning: str
    choices: list[str]


@functools.cache
def parameters_of(name: str) -> dict[str, Parameter]:
    """A filter's parameters, by the names that they have in Python."""
    table, entry = {}, Description(ctypes.sizeof(Description))
    for index in itertools.count():
        if not lib.cudafilters_parameter(name.encode(), index, byref(entry)):
            break
        listed = (lib.cudafilters_choice(name.encode(), index, i) for i in itertools.count())
        choices = [choice.decode() for choice in itertools.takewhile(bool, listed)]
        span = f"from {entry.minimum:.10g} to {entry.maximum:.10g}"
        text = entry.initial_text and entry.initial_text.decode()
        number = None if math.isnan(entry.initial) else entry.initial
        default, allowed = {
            INTEGER: (int(number or 0), f"a whole number {span}"),
            BOOLEAN: (bool(number), "True or False"),
            NUMBER: (number, f"a number {span}"),
            CHOICE: (text, "one of " + ", ".join(choices)),
            TEXT: (text, "text"),
        }[entry.kind]
        own = entry.name.decode()
        table[own.replace("-", "_")] = Parameter(
            own, entry.kind, default, allowed, entry.meaning.decode(), choices
        )
    return table


def close(pointer: c_void_p, owner: int) -> None:
    if os.getpid() == owner:  # CUDA does not survive a fork
        lib.cudafilters_close(pointer)


class Handle:
    """An open filter, on a CUDA device by its number, or on a back end by its name."""

    def __init__(self, name: str, place: int | str) -> None:
        self.name, self.pointer = name, c_void_p()
        if isinstance(place, int):
            check(lib.cudafilters_open_on(byref(self.pointer), name.encode(), place))
        else:
            check(lib.cudafilters_open(byref(self.pointer), name.encode(), BACKENDS.index(place)))
        weakref.finalize(self, close, self.pointer, os.getpid()).atexit = False

    def set(self, name: str, value: Value) -> None:
        table = parameters_of(self.name)
        if name not in table:
            raise TypeError(f"{self.name} has no parameter {name!r}. It has {', '.join(table)}.")
        parameter = table[name]
        takes_text = parameter.kind in (CHOICE, TEXT)
        if value is None:
            return
        if parameter.kind == CHOICE and isinstance(value, bool | np.bool_):
            value = str(value).lower()
        if takes_text and isinstance(value, str | os.PathLike) and b"\0" not in os.fsencode(value):
            status = lib.cudafilters_set_text(
                self.pointer, parameter.name.encode(), os.fsencode(value)
            )
        elif not takes_text and isinstance(value, numbers.Real | np.bool_):
            if parameter.default == -1 and -1 != float(value) < 0:
                warnings.warn(f"{name}={value} counts as -1, which leaves it unset.", stacklevel=6)
            status = lib.cudafilters_set(
                self.pointer, parameter.name.encode(), c_double(float(value))
            )
        else:
            raise TypeError(f"{name} takes {parameter.allowed}, not {value!r}.")
        if status:
            raise ValueError(f"{name} takes {parameter.allowed}, not {value!r}.")

    def set_all(self, parameters: Mapping[str, Any]) -> None:
        """What is left out, or None, is at its default."""
        check(lib.cudafilters_set_defaults(self.pointer))
        for name, value in parameters.items():
            self.set(name, value)
