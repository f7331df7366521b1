"""What differs between the kinds of array: reading one, making one, and the stream it is on."""

import ctypes
import functools
import math
import sys
from typing import Any, NamedTuple

import numpy as np

from . import _dlpack
from ._library import WAIT

Shape = tuple[int, ...]

# Their bytes, in the order of CudaFiltersType.
TYPES = {
    "bool": 1,
    **{f"{sign}int{8 * size}": size for size in (1, 2, 4, 8) for sign in ("", "u")},
    "float16": 2,
    "bfloat16": 2,
    "float32": 4,
    "float64": 8,
}


class Form(NamedTuple):
    """All about an array but where it lies."""

    type: str
    shape: Shape
    strides: Shape
    """In bytes."""
    gpu: int | None

    def tightened(self) -> "Form":
        return self._replace(strides=tight_strides(self.shape, TYPES[self.type]))

    @property
    def is_tight(self) -> bool:
        steps = zip(self.shape, self.strides, self.tightened().strides, strict=True)
        return 0 in self.shape or all(size == 1 or own == tight for size, own, tight in steps)

    def span(self, address: int) -> range:
        """The bytes that it may touch."""
        ends = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        first = address + sum(min(end, 0) for end in ends)
        return range(first, first + sum(map(abs, ends)) + TYPES[self.type])


# Type, shape, strides, their unit in bytes, and GPU: as its library gives them, which is quick.
Traits = tuple[object, Shape, Shape, int, int | None]


@functools.cache
def type_name(dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    return (
        name
        if name in TYPES or name.startswith(("complex", "other"))
        else str(np.dtype(dtype).name)
    )


def form_of(traits: Traits) -> Form:
    dtype, shape, strides, unit, gpu = traits
    return Form(type_name(dtype), tuple(shape), tuple(unit * s for s in strides), gpu)


def tight_strides(shape: Shape, sample_bytes: int) -> Shape:
    return tuple(sample_bytes * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class Kind:
    """NumPy's arrays, and what the other kinds have in common with them."""

    def read(self, array: Any) -> tuple[Traits, int, object]:
        """Its traits, its address, and what must live while that is used."""
        if not array.flags.aligned or not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder("="))
        return (array.dtype, array.shape, array.strides, 1, None), array.ctypes.data, array

    def make(self, like: Any, shape: Shape, type: str) -> tuple[Any, int]:
        """An array without gaps, and its address."""
        array = np.empty(shape, type)
        return array, array.ctypes.data

    def make_like(self, like: Any, shape: Shape, type: str) -> tuple[Any, int]:
        """The same, where `like` has that shape and type, and no gaps."""
        return self.make(like, shape, type)

    def tight_copy(self, array: Any) -> Any:
        return array.copy(order="C")

    def converted(self, array: Any, type: str) -> Any:
        return array.astype(type)

    def stream(self, gpu: int) -> int:
        return WAIT

    def finish(self, like: Any, made: Any) -> Any:
        return made

    def beside(self, made: Any, array: Any) -> Any:
        """A NumPy array as one of the kind and device of a result."""
        return array


class Torch(Kind):
    def __init__(self) -> None:
        self.torch = sys.modules["torch"]

    def read(self, array: Any) -> tuple[Traits, int, object]:
        gpu = array.get_device() if array.is_cuda else None
        if gpu is None and not array.is_cpu:
            raise ValueError(f"The array must be on the CPU or a CUDA device, not {array.device}.")
        dtype = array.dtype
        return (dtype, array.shape, array.stride(), dtype.itemsize, gpu), array.data_ptr(), None

    def make(self, like: Any, shape: Shape, type: str) -> tuple[Any, int]:
        array = like.new_empty(shape, dtype=getattr(self.torch, type))
        return array, array.data_ptr()

    def make_like(self, like: Any, shape: Shape, type: str) -> tuple[Any, int]:
        array = self.torch.empty_like(like)
        return array, array.data_ptr()

    def beside(self, made: Any, array: Any) -> Any:
        return made.new_tensor(array)

    def tight_copy(self, array: Any) -> Any:
        return array.contiguous()

    def converted(self, array: Any, type: str) -> Any:
        return array.to(getattr(self.torch, type))

    def stream(self, gpu: int) -> int:
        """As PyTorch's own compiler does: the public way takes longer than a light filter."""
        return int(self.torch._C._cuda_getCurrentRawStream(gpu))


class CuPy(Kind):
    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    def read(self, array: Any) -> tuple[Traits, int, object]:
        data = array.data
        return (array.dtype, array.shape, array.strides, 1, data.device_id), data.ptr, None

    def make(self, like: Any, shape: Shape, type: str) -> tuple[Any, int]:
        with like.device:
            array = self.cupy.ndarray(shape, type)
        return array, array.data.ptr

    def beside(self, made: Any, array: Any) -> Any:
        with made.device:
            return self.cupy.asarray(array)

    def stream(self, gpu: int) -> int:
        return int(self.cupy.cuda.get_current_stream(gpu).ptr)


class Exported(Kind):
    """Any other with DLPack. That tells no stream, so the work is waited for."""

    def read(self, array: Any) -> tuple[Traits, int, object]:
        device, number = array.__dlpack_device__()
        on_gpu = device in (_dlpack.CUDA, _dlpack.MANAGED)
        if not on_gpu and device not in (_dlpack.CPU, _dlpack.PINNED):
            raise ValueError(f"The array must be on the CPU or a CUDA device, not on {device!r}.")
        capsule = _dlpack.export(array, _dlpack.LEGACY_STREAM if on_gpu else None)
        tensor = _dlpack.tensor_of(capsule)
        shape, size = tuple(tensor.shape[: tensor.ndim]), tensor.bits // 8
        strides = (
            tuple(size * s for s in tensor.strides[: tensor.ndim])
            if tensor.strides
            else tight_strides(shape, size)
        )
        type = f"{_dlpack.TYPE_CODES.get(tensor.code, 'other')}{tensor.bits}".replace(
            "bool8", "bool"
        )
        return (
            (type, shape, strides, 1, number if on_gpu else None),
            (tensor.data or 0) + tensor.byte_offset,
            capsule,
        )

    def make(self, like: Any, shape: Shape, type: str) -> tuple[Any, int]:
        if like.__dlpack_device__()[0] in (_dlpack.CPU, _dlpack.PINNED):
            return super().make(like, shape, type)
        if not hasattr(like, "__array_namespace__"):
            raise TypeError(
                f"A {like.__class__.__name__} has no __array_namespace__ to make a result with."
            )
        space = like.__array_namespace__()
        array = space.empty(shape, dtype=getattr(space, type), device=like.device)
        return array, self.read(array)[1]

    def tight_copy(self, array: Any) -> Any:
        traits, address, _held = self.read(array)
        form = form_of(traits)
        if form.gpu is not None:
            raise ValueError(f"A {array.__class__.__name__} on the GPU must have no gaps.")
        span = form.span(address)
        memory = memoryview((ctypes.c_char * len(span)).from_address(span.start))
        return np.ndarray(form.shape, form.type, memory, address - span.start, form.strides).copy()

    def converted(self, array: Any, type: str) -> Any:
        if isinstance(array, np.ndarray) or not hasattr(array, "__array_namespace__"):
            return self.tight_copy(array).astype(type)
        space = array.__array_namespace__()
        return space.astype(array, getattr(space, type))

    def finish(self, like: Any, made: Any) -> Any:
        if isinstance(made, np.ndarray) and hasattr(like, "__array_namespace__"):
            return like.__array_namespace__().asarray(made, device=like.device)
        return made

    def beside(self, made: Any, array: Any) -> Any:
        return self.finish(made, array) if not isinstance(made, np.ndarray) else array


class Destination:
    """Where a result is written: the caller's array if that can be, and else a new one."""

    def __init__(
        self, kind: Kind, like: Any, shape: Shape, type: str, gpu: int | None, given: Any
    ) -> None:
        self.given, self.made = given, None
        self.make = functools.partial(kind.make, like, shape, type)
        if given is None:
            return
        own = kind_of(given.__class__)
        traits, self.start, held = own.read(given)
        self.form = form_of(traits)
        if (self.form.shape, self.form.type, self.form.gpu) != (shape, type, gpu):
            raise OutputError(
                f"The output must be {type} of shape {shape} on the input's device, "
                f"not {self.form.type} of shape {self.form.shape}."
            )
        if isinstance(own, Exported) or (
            isinstance(given, np.ndarray) and not given.flags.writeable
        ):
            raise OutputError("The output must be a writable array of NumPy, PyTorch or CuPy.")
        if own.__class__ is not kind.__class__:
            raise OutputError(f"The output must be of the input's kind, {like.__class__.__name__}.")
        if self.form.is_tight and (held is None or held is given):
            self.made = given

    def keep_clear_of(self, form: Form, address: int, may_be_it: bool = False) -> None:
        if self.made is None or (
            may_be_it and (self.start, self.form.type) == (address, form.type)
        ):
            return
        own, other = self.form.span(self.start), form.span(address)
        if own.start < other.stop and other.start < own.stop:
            self.made = None

    def address(self) -> int:
        if self.made is None:
            self.made, self.start = self.make()
        return self.start

    def deliver(self, result: Any) -> Any:
        if self.given is None or result is self.given:
            return result
        self.given[...] = result
        return self.given


class OutputError(ValueError, RuntimeError):
    """SciPy raises the second."""


@functools.cache
def kind_of(of: Any) -> Kind:
    if issubclass(of, np.ndarray):
        return Kind()
    for module, name, kind in ("torch", "Tensor", Torch), ("cupy", "ndarray", CuPy):
        if module in sys.modules and issubclass(of, getattr(sys.modules[module], name)):
            return kind()
    if hasattr(of, "__dlpack__"):
        return Exported()
    raise TypeError(
        f"The image must be a NumPy array or any array with DLPack, not a {of.__name__}."
    )
