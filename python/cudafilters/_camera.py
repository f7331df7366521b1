"""A calibration's rectified camera, and metres from it."""

import ctypes
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._library import CameraFigures, Handle, Value, check, lib

METRE = 1000


class Camera(NamedTuple):
    """The left of two rectified views. All is in pixels but the baseline."""

    size: tuple[int, int]
    """Width and height."""
    focal_x: float
    focal_y: float
    center_x: float
    center_y: float
    disparity_offset: float
    """The right view's center_x less this one's."""
    baseline: float | None
    """In millimetres, like the parameter of that name. None if the file has no unit for it."""

    @property
    def K(self) -> NDArray[np.float64]:
        """The 3x3 camera matrix."""
        return np.array(
            [[self.focal_x, 0, self.center_x], [0, self.focal_y, self.center_y], [0, 0, 1]]
        )

    @property
    def Q(self) -> NDArray[np.float64]:
        """The 4x4 matrix from (x, y, disparity, 1) to metres, for cv2.reprojectImageTo3D."""
        stretch, per_metre = self.focal_x / self.focal_y, METRE / baseline_of(self)
        return np.array(
            [
                [1, 0, 0, -self.center_x],
                [0, stretch, 0, -self.center_y * stretch],
                [0, 0, 0, self.focal_x],
                [0, 0, per_metre, self.disparity_offset * per_metre],
            ]
        )


def baseline_of(camera: Camera) -> float:
    if camera.baseline is None:
        raise ValueError(
            "The calibration has no baseline. Give camera() baseline=, in millimetres."
        )
    return camera.baseline


def camera(
    calibration_location: str | os.PathLike[str],
    second_calibration_location: str | os.PathLike[str] | None = None,
    *,
    size: tuple[int, int],
    cameras: str | None = None,
    baseline: float | None = None,
    crop: float | None = None,
) -> Camera:
    """The camera whose pictures rectify() makes with the same arguments.

    size: The width and height of one view.

    >>> rig = cf.camera("rig.yaml", size=(640, 480))
    >>> xyz = cf.stereo(left, right, camera=rig, output="points")
    """
    handle = Handle("rectify", "cpu")
    handle.set("calibration_location", calibration_location)
    handle.set("second_calibration_location", second_calibration_location)
    handle.set("cameras", cameras)
    handle.set("baseline", baseline)
    handle.set("crop", crop)
    width, height = map(int, size)
    figures = CameraFigures(ctypes.sizeof(CameraFigures))
    check(lib.cudafilters_camera(handle.pointer, width, height, ctypes.byref(figures)))
    values = figures.values
    return Camera(
        (width, height), values[0], values[1], values[2], values[3], values[4], values[5] or None
    )


def library_parameters(parameters: Mapping[str, Any]) -> Mapping[str, Value]:
    """The library knows neither `camera` nor points, which are made of its depth."""
    own = {name: value for name, value in parameters.items() if value is not None}
    rig = own.pop("camera", None)
    if rig is None:
        if own.get("output") == "points":
            raise ValueError("output='points' needs camera=, from cudafilters.camera().")
        return {name: value for name, value in parameters.items() if name != "camera"}
    if not isinstance(rig, Camera):
        raise TypeError(f"camera takes what cudafilters.camera() returns, not {rig!r}.")
    own = {
        "focal_length": rig.focal_x,
        "disparity_offset": rig.disparity_offset,
        "depth_unit": METRE,
    } | own
    if own.get("output") in ("depth", "points"):
        own |= {"output": "depth", "baseline": own.get("baseline") or baseline_of(rig)}
    return own


def rays_of(camera: Camera) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Of shapes (W, 3) and (H, 1, 3). Their sum is each pixel's point at a depth of 1."""
    width, height = camera.size
    columns, rows = np.zeros((width, 3), np.float32), np.zeros((height, 1, 3), np.float32)
    columns[:, 0], columns[:, 2] = (np.arange(width) - camera.center_x) / camera.focal_x, 1
    rows[:, 0, 1] = (np.arange(height) - camera.center_y) / camera.focal_y
    return columns, rows
