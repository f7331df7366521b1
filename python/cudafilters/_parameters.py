"""The keywords, for editors and type checkers. python/parameters.py writes this."""

from os import PathLike
from typing import Literal, SupportsFloat, SupportsIndex, TypedDict

import numpy as np


class Blur(TypedDict, total=False):
    radius: SupportsIndex | None
    sigma: SupportsFloat | None
    border: Literal["replicate", "copy", "black"] | None


class Median(TypedDict, total=False):
    radius: SupportsIndex | None
    frames: SupportsIndex | None
    lookahead: SupportsIndex | None
    percentile: SupportsIndex | None
    border: Literal["replicate", "copy", "black"] | None
    threshold: SupportsFloat | None
    motion: bool | np.bool_ | None


class Nlm(TypedDict, total=False):
    noise: SupportsFloat | None
    strength: SupportsFloat | None
    chroma_strength: SupportsFloat | None
    search_radius: SupportsIndex | None
    patch_radius: SupportsIndex | None
    frames: SupportsIndex | None
    lookahead: SupportsIndex | None
    sigma_r: SupportsFloat | None


class Denoise(TypedDict, total=False):
    noise: SupportsFloat | None
    strength: SupportsFloat | None
    chroma_strength: SupportsFloat | None
    frames: SupportsIndex | None
    lookahead: SupportsIndex | None
    show_removed: bool | np.bool_ | None
    keep: SupportsFloat | None
    grain_table_location: str | PathLike[str] | None
    grain_table_rate: SupportsFloat | None


class Flare(TypedDict, total=False):
    kernel: Literal["glow", "star", "streak", "tent"] | None
    psf_location: str | PathLike[str] | None
    threshold: SupportsFloat | None
    knee: SupportsFloat | None
    intensity: SupportsFloat | None
    tint: SupportsIndex | None
    size: SupportsFloat | None
    blades: SupportsIndex | None
    angle: SupportsFloat | None
    ghosts: SupportsIndex | None
    ghost_intensity: SupportsFloat | None
    flare_only: bool | np.bool_ | None
    adapt: SupportsFloat | None
    night: Literal["false", "true", "auto", True, False] | None


class Redact(TypedDict, total=False):
    method: Literal["solid", "pixelate", "blur"] | None
    color: SupportsIndex | None
    cells: SupportsIndex | None
    zones: str | PathLike[str] | None
    mask_location: str | PathLike[str] | None
    detections_location: str | PathLike[str] | None
    labels: str | PathLike[str] | None
    min_confidence: SupportsFloat | None
    margin: SupportsFloat | None
    shape: Literal["rectangle", "ellipse"] | None
    hold: SupportsIndex | None
    lookahead: SupportsIndex | None
    follow: bool | np.bool_ | None
    feather: SupportsIndex | None
    invert: bool | np.bool_ | None


class Rectify(TypedDict, total=False):
    calibration_location: str | PathLike[str] | None
    second_calibration_location: str | PathLike[str] | None
    cameras: str | PathLike[str] | None
    baseline: SupportsFloat | None
    crop: SupportsFloat | None


class Stereo(TypedDict, total=False):
    disparities: SupportsIndex | None
    min_disparity: SupportsIndex | None
    output: Literal["disparity", "depth", "color", "confidence", "all", "points"] | None
    disparity_scale: SupportsIndex | None
    focal_length: SupportsFloat | None
    baseline: SupportsFloat | None
    fill_holes: bool | np.bool_ | None
    paths: SupportsIndex | None
    p1: SupportsIndex | None
    p2: SupportsIndex | None
    uniqueness: SupportsIndex | None
    speckle_size: SupportsIndex | None
    min_confidence: SupportsFloat | None
    disparity_offset: SupportsFloat | None
    depth_unit: SupportsFloat | None
    align_rows: bool | np.bool_ | None
    match_brightness: bool | np.bool_ | None
    sky: bool | np.bool_ | None
    stability: SupportsFloat | None


class Stereocost(TypedDict, total=False):
    disparities: SupportsIndex | None
    min_disparity: SupportsIndex | None
    cost: Literal["ad", "census", "rank"] | None
    window: SupportsIndex | None
