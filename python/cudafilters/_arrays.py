"""What differs between the kinds of array: reading one, making one, and the stream it is on."""

import functools
import math
import sys
from typing import Any, NamedTuple

import numpy as np

from . import _dlpack
from ._library import WAIT

Shape = tuple[int, ...]


class Form(NamedTuple):
    """All about an array but where it lies."""

    type: str
    shape: Shape
    strides: Shape
    """In bytes."""
    gpu: int | None


# Type, shape, strides, their unit in bytes, and GPU: as its library gives them, which is quick.
Traits = tuple[object, Shape, Shape, int, int | None]


def form_of(traits: Traits) -> Form:
    dtype, shape, strides, unit, gpu = traits
    return Form(
        str(dtype).removeprefix("torch."), tuple(shape), tuple(unit * s for s in strides), gpu
    )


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
        capsule = array.__dlpack__(stream=_dlpack.LEGACY_STREAM if on_gpu else None)
        tensor = _dlpack.tensor_of(capsule)
        shape, size = tuple(tensor.shape[: tensor.ndim]), tensor.bits // 8
        strides = (
            tuple(size * s for s in tensor.strides[: tensor.ndim])
            if tensor.strides
            else tight_strides(shape, size)
        )
        type = f"{_dlpack.TYPE_CODES.get(tensor.code, 'other')}{tensor.bits}"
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

    def finish(self, like: Any, made: Any) -> Any:
        if isinstance(made, np.ndarray) and hasattr(like, "__array_namespace__"):
            return like.__array_namespace__().asarray(made, device=like.device)
        return made

    def beside(self, made: Any, array: Any) -> Any:
        return self.finish(made, array) if not isinstance(made, np.ndarray) else array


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
