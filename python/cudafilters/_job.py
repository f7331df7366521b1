"""From arrays of one form to the library's frames. All that can be is worked out once."""

import ctypes
import itertools
import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._arrays import Form, Kind, Shape, Traits, form_of, tight_strides
from ._camera import rays_of
from ._library import BACKENDS, TRANSFERS, Frames, Handle, Plane, check, index_of, lib
from ._natures import Nature

SAMPLE_BYTES = {"uint8": 1, "uint16": 2, "float32": 4}
FORMATS = {
    ("uint8", 1): b"GRAY8",
    ("uint8", 3): b"RGB",
    ("uint8", 4): b"RGBA",
    ("uint16", 1): b"GRAY16_LE",
    ("uint16", 3): b"RGBP_16",
    ("uint16", 4): b"RGBA64_LE",
    ("float32", 1): b"GRAY_F32",
    ("float32", 3): b"RGB_F32",
    ("float32", 4): b"RGBA_F32",
}
SAMPLES_OF = {name: samples for samples, name in FORMATS.items()}
MOST_FRAMES = 2**31 - 1


Options = tuple[str | None, str, str | None]  # layout, backend and transfer


def axes_of(form: Form, layout: str | None) -> str:
    rank = len(form.shape)
    if layout is None and rank not in (2, 3):
        raise ValueError(
            f"The shape must be (H, W) or (H, W, C), or be named by layout=, such as 'NCHW'. "
            f"It is {tuple(form.shape)}."
        )
    axes = "HWC"[:rank] if layout is None else layout
    if not (
        isinstance(axes, str)
        and set("HW") <= set(axes) <= set("NTHWC")
        and len(set(axes)) == len(axes) == rank
    ):
        raise ValueError(
            f"layout must name each axis of {tuple(form.shape)} once, by H, W and any of C, "
            f"N for a batch and T for time. It is {axes!r}."
        )
    return axes


def warn_if_planar(form: Form, layout: str | None) -> None:
    shape = form.shape
    if layout is None and len(shape) == 3 and shape[0] <= 4 < shape[2]:
        text = f"{shape} is taken as (H, W, C). If it is (C, H, W), pass layout='CHW'."
        warnings.warn(text, stacklevel=5)


def place_of(gpu: int | None, backend: str) -> int | str:
    if card := re.fullmatch("cuda:([0-9]{1,9})", str(backend)):
        if gpu not in (None, int(card[1])):
            raise ValueError(f"backend={backend!r} cannot reach an array on GPU {gpu}.")
        return int(card[1])
    index_of("backend", backend, BACKENDS)
    if gpu is not None and backend == "cpu":
        raise ValueError("backend='cpu' cannot reach an array on the GPU. Use 'auto' or 'cuda'.")
    return backend if gpu is None else gpu


class Side:
    """An array of one form as frames, `along` one of its axes."""

    def __init__(self, form: Form, axes: str, along: str, channels: int) -> None:
        sizes, self.strides = (
            dict(zip(axes, form.shape, strict=True)),
            dict(zip(axes, form.strides, strict=True)),
        )
        name, step = FORMATS[form.type, channels], self.strides.get("C", 0)
        width, height = (min(sizes[axis], MOST_FRAMES) for axis in "WH")
        self.frames = Frames(
            ctypes.sizeof(Frames), name, width, height, sizes.get(along, 1), form.gpu is not None
        )
        self.address = ctypes.addressof(self.frames)
        self.planes = [
            (self.frames.planes[i], i * step) for i in range(3 if name == b"RGBP_16" else 1)
        ]
        for i, _ in enumerate(self.planes):
            self.frames.planes[i] = Plane(
                None, step, self.strides["W"], self.strides["H"], self.strides.get(along, 0)
            )

    def point_at(self, address: int) -> None:
        for plane, offset in self.planes:
            plane.data = address + offset

    def offsets(self, sizes: Mapping[str, int]) -> list[int]:
        """Of each place along some axes."""
        steps = ([i * self.strides[axis] for i in range(size)] for axis, size in sizes.items())
        return [sum(parts) for parts in itertools.product(*steps)]


class Job:
    """A filter for inputs of these forms: one picture, or a left and a right view."""

    def __init__(
        self,
        nature: Nature,
        traits: tuple[Traits, ...],
        options: Options,
        handle: Handle | None = None,
    ) -> None:
        layout, backend, transfer = options
        self.nature = nature
        forms = [form_of(each) for each in traits]
        form = self.form = forms[0]
        if form.type not in SAMPLE_BYTES:
            raise TypeError(f"Samples must be uint8, uint16 or float32, not {form.type}.")
        if any(other._replace(strides=()) != form._replace(strides=()) for other in forms):
            found = " and ".join(
                f"{f.type} {tuple(f.shape)} on {'the CPU' if f.gpu is None else f'GPU {f.gpu}'}"
                for f in forms
            )
            raise ValueError(f"Both views must have one type, shape and device, not {found}.")
        self.axes = axes_of(form, layout)
        sizes = self.sizes = dict(zip(self.axes, form.shape, strict=True))
        if handle and set("NT") & set(self.axes):
            raise ValueError(
                f"A Filter takes one frame at a time, so it has no N or T as in {self.axes!r}."
            )

        # Where channels have nothing to do with each other, planes need not be interleaved.
        channels = sizes.get("C", 1)
        treats_each_alone = not handle and nature.treats_channels_alone
        has_alpha = nature.weighs_by_alpha and channels == 4 and form.type != "float32"
        is_planar = "C" in sizes and self.axes[-1] != "C" and not has_alpha
        splits = treats_each_alone and (is_planar or channels not in (1, 3, 4))
        if not splits and channels not in (1, 3, 4):
            raise ValueError(
                f"{nature.name} takes 1, 3 or 4 channels, not the {channels} of "
                f"{tuple(form.shape)} as {self.axes}. layout= names the axes."
            )
        self.channels = 1 if splits else channels
        self.others = {axis: sizes[axis] for axis in ("NC" if splits else "N") if axis in sizes}
        self.along = "T" if "T" in sizes else max(self.others, key=sizes.__getitem__, default="")
        self.others.pop(self.along, None)

        place = place_of(form.gpu, backend)
        self.handle = handle or nature.open(place)
        self.inputs = [Side(each, self.axes, self.along, self.channels) for each in forms]
        first = self.inputs[0].frames
        first.is_clip = "T" in sizes
        first.transfer = index_of("transfer", transfer, TRANSFERS)
        first.right = self.inputs[1].address if len(forms) > 1 else None
        self.parameters: Mapping[str, Any] | None = None
        self.is_first = True
        self.layout = layout

    def configure(self, parameters: Mapping[str, Any]) -> None:
        self.parameters = None
        self.set_boxes(None)  # those of the last call may have been refused
        self.handle.set_all(self.nature.for_library(parameters))
        size = (self.sizes["W"], self.sizes["H"])
        if (camera := parameters.get("camera")) and camera.size != size:
            raise ValueError(
                f"The camera is for a size of {camera.size}, but the views have {size}."
            )
        self.makes_points = parameters.get("output") == "points"
        self.rays: Any = None
        self.plan_output()
        self.parameters = parameters

    def plan_output(self) -> None:
        made = Frames(ctypes.sizeof(Frames), FORMATS["float32", 1])
        check(
            lib.cudafilters_describe_output(
                self.handle.pointer, ctypes.byref(self.inputs[0].frames), ctypes.byref(made)
            )
        )
        self.type, channels = SAMPLES_OF[made.format]
        axes, sizes = self.axes, self.sizes | {"W": made.width, "H": made.height}
        if self.nature.makes_maps:
            axes = "".join(axis for axis in axes if axis in "NT") + "HWC"[: 2 + (channels > 1)]
            sizes["C"] = channels
        self.shape: Shape = tuple(sizes[axis] for axis in axes)
        strides = tight_strides(self.shape, SAMPLE_BYTES[self.type])
        self.output = Side(
            Form(self.type, self.shape, strides, self.form.gpu), axes, self.along, channels
        )
        if self.nature.stacks_maps:
            self.shape = (
                *self.shape[:-2],
                made.height // self.sizes["H"],
                self.sizes["H"],
                made.width,
            )
        self.output_is_like_input = (self.type, self.shape, strides) == self.form[:3]
        self.sides = [*self.inputs, self.output]
        self.calls = [
            [
                (plane, i, offset + inside)
                for i, offset in enumerate(offsets)
                for plane, inside in self.sides[i].planes
            ]
            for offsets in zip(*(side.offsets(self.others) for side in self.sides), strict=True)
        ]

    def set_boxes(self, boxes: Any) -> None:
        listed = boxes.tolist() if hasattr(boxes, "tolist") else boxes
        rows = np.array([] if listed is None else listed, np.float64, order="C")
        if rows.size and rows.shape[1:] != (4,):
            raise ValueError(
                f"boxes must be rows of x, y, width and height, not of shape {rows.shape}."
            )
        self.boxes, frames = rows, self.inputs[0].frames
        frames.box_count, frames.boxes = rows.size // 4, rows.ctypes.data

    def apply(self, addresses: list[int], stream: int) -> None:
        """The addresses are those of the inputs and the output."""
        for planes in self.calls:
            for plane, side, offset in planes:
                plane.data = addresses[side] + offset
            check(
                lib.cudafilters_apply(
                    self.handle.pointer, self.inputs[0].address, self.output.address, stream
                )
            )

    def finish(self, kind: Kind, like: Any, made: Any) -> Any:
        """The caller's result. Only the first call waits to see whether there is a warning."""
        if text := lib.cudafilters_warning(self.handle.pointer, self.is_first):
            warnings.warn(text.decode(), stacklevel=4)
        warn_if_planar(self.form, self.layout)
        self.is_first = False
        result = kind.finish(like, made)
        if not self.makes_points or not self.parameters:
            return result
        if self.rays is None or type(self.rays) is not type(result):
            columns, rows = (
                kind.beside(result, part) for part in rays_of(self.parameters["camera"])
            )
            self.rays = columns + rows
        return result[..., None] * self.rays
