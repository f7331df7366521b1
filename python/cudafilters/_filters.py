"""The filters as functions."""

import inspect
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from . import _natures as natures
from ._camera import Camera
from ._library import parameters_of
from ._running import Boxes, run

if TYPE_CHECKING:
    from typing import Unpack

    from . import _parameters as keywords

Array = TypeVar("Array")
Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS = """\
layout: The array's axes: H, W and any of C, N for a batch and T for time, such as "NCHW".
    Without it, (H, W) or (H, W, C).
backend: "auto", "cuda", a card such as "cuda:1", or "cpu", for an array that is not on a GPU.
out: An array to write the result to, of its shape and type.
"""


def documented(nature: natures.Nature) -> Callable[[Function], Function]:
    """Adds the filter's parameters to a function's help and signature, from its element's table."""

    def document(function: Function) -> Function:
        table = {key: p for key, p in parameters_of(nature.name).items() if key != "layout"}
        defaults = {key: p.default for key, p in table.items()}
        if nature.defaults_to_time:
            defaults["frames"] = None
        lines = [
            textwrap.fill(
                f"{key}={defaults[key]!r}: {p.meaning}. It takes {p.allowed}.",
                88,
                subsequent_indent="    ",
            )
            for key, p in table.items()
        ]
        own = textwrap.dedent("    " + (function.__doc__ or "")).strip()
        function.__doc__ = f"{own}\n\n{OPTIONS}" + "\n".join(lines)
        signature = inspect.signature(function)
        *named, _ = signature.parameters.values()
        for key, default in defaults.items():
            named.append(inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=default))
        function.__dict__["__signature__"] = signature.replace(parameters=named)
        return function

    return document


@documented(natures.BLUR)
def blur(
    image: Array,
    *,
    layout: str | None = None,
    backend: str = "auto",
    out: Any = None,
    **parameters: "Unpack[keywords.Blur]",
) -> Array:
    """A box or a Gaussian blur. Of four integer channels, the last is straight alpha.

    >>> smooth = cf.blur(image, sigma=3)
    """
    result: Array = run(natures.BLUR, (image,), (layout, backend, None), parameters, out)
    return result


@documented(natures.MEDIAN)
def median(
    image: Array,
    *,
    layout: str | None = None,
    backend: str = "auto",
    out: Any = None,
    **parameters: "Unpack[keywords.Median]",
) -> Array:
    """The exact median or any percentile, also in time if the layout has a T. NaN sorts last.

    >>> clean = cf.median(image, radius=2)
    """
    result: Array = run(natures.MEDIAN, (image,), (layout, backend, None), parameters, out)
    return result


@documented(natures.NLM)
def nlm(
    image: Array,
    *,
    layout: str | None = None,
    backend: str = "auto",
    out: Any = None,
    **parameters: "Unpack[keywords.Nlm]",
) -> Array:
    """Non-local means: quicker than denoise(), and not as good.

    >>> clean = cf.nlm(photo)
    """
    result: Array = run(natures.NLM, (image,), (layout, backend, None), parameters, out)
    return result


@documented(natures.DENOISE)
def denoise(
    image: Array,
    *,
    layout: str | None = None,
    backend: str = "auto",
    out: Any = None,
    **parameters: "Unpack[keywords.Denoise]",
) -> Array:
    """Measures a camera's noise and removes it, following motion if the layout has a T.

    >>> clean = cf.denoise(clip, layout="THWC", lookahead=2)
    """
    result: Array = run(natures.DENOISE, (image,), (layout, backend, None), parameters, out)
    return result


@documented(natures.FLARE)
def flare(
    image: Array,
    *,
    layout: str | None = None,
    backend: str = "auto",
    transfer: str | None = None,
    out: Any = None,
    **parameters: "Unpack[keywords.Flare]",
) -> Array:
    """A lens flare from every bright pixel.

    >>> lit = cf.flare(image, kernel="star")

    transfer: How samples stand for light: "linear", "srgb", "bt709", "pq" or "hlg".
        Without it, floats are linear and integers sRGB.
    """
    result: Array = run(natures.FLARE, (image,), (layout, backend, transfer), parameters, out)
    return result


@documented(natures.REDACT)
def redact(
    image: Array,
    boxes: Boxes = None,
    *,
    layout: str | None = None,
    backend: str = "auto",
    transfer: str | None = None,
    out: Any = None,
    **parameters: "Unpack[keywords.Redact]",
) -> Array:
    """Hides zones, and boxes of (x, y, width, height) in pixels, in every frame of the array.

    >>> hidden = cf.redact(image, [(40, 30, 64, 64)], method="pixelate")
    """
    result: Array = run(
        natures.REDACT, (image,), (layout, backend, transfer), parameters, out, boxes
    )
    return result


def halves(pair: Any, layout: str | None) -> tuple[Any, Any]:
    axis = (layout or "HW").index("W")
    before, width = (slice(None),) * axis, pair.shape[axis] // 2
    return pair[(*before, slice(width))], pair[(*before, slice(width, None))]


@overload
def rectify(
    image: Array,
    right: None = None,
    *,
    layout: str | None = None,
    backend: str = "auto",
    out: Any = None,
    **parameters: "Unpack[keywords.Rectify]",
) -> Array: ...
@overload
def rectify(
    image: Array,
    right: Array,
    *,
    layout: str | None = None,
    backend: str = "auto",
    out: Any = None,
    **parameters: "Unpack[keywords.Rectify]",
) -> tuple[Array, Array]: ...
@documented(natures.RECTIFY)
def rectify(
    image: Any,
    right: Any = None,
    *,
    layout: str | None = None,
    backend: str = "auto",
    out: Any = None,
    **parameters: "Unpack[keywords.Rectify]",
) -> Any:
    """Undistorts an image, or rectifies a left and a right view and returns both.

    >>> left, right = cf.rectify(left, right, calibration_location="rig.yaml")
    """
    result = run(
        natures.RECTIFY,
        (image,) if right is None else (image, right),
        (layout, backend, None),
        parameters,
        out,
    )
    return result if right is None else halves(result, layout)


@overload
def stereo(
    left: NDArray[Any],
    right: NDArray[Any],
    *,
    layout: str | None = None,
    backend: str = "auto",
    camera: Camera | None = None,
    out: Any = None,
    **parameters: "Unpack[keywords.Stereo]",
) -> NDArray[Any]: ...
@overload
def stereo(
    left: Array,
    right: Array,
    *,
    layout: str | None = None,
    backend: str = "auto",
    camera: Camera | None = None,
    out: Any = None,
    **parameters: "Unpack[keywords.Stereo]",
) -> Array: ...
@documented(natures.STEREO)
def stereo(
    left: Any,
    right: Any,
    *,
    layout: str | None = None,
    backend: str = "auto",
    camera: Camera | None = None,
    out: Any = None,
    **parameters: "Unpack[keywords.Stereo]",
) -> Any:
    """The left view's disparity in pixels, as float32 with NaN where there is none.

    Depth and confidence, from 0 to 1, are float32 too. Views of floats range from 0 to 1.

    >>> disparity = cf.stereo(left, right, disparities=64)

    camera: From camera(). With it, depth is in metres, and output="points" gives (H, W, 3):
        x to the right, y down and z ahead of the left camera.
    """
    return run(
        natures.STEREO,
        (left, right),
        (layout, backend, None),
        {**parameters, "camera": camera},
        out,
    )


@overload
def cost_volume(
    left: NDArray[Any],
    right: NDArray[Any],
    *,
    layout: str | None = None,
    backend: str = "auto",
    out: Any = None,
    **parameters: "Unpack[keywords.Stereocost]",
) -> NDArray[np.uint8]: ...
@overload
def cost_volume(
    left: Array,
    right: Array,
    *,
    layout: str | None = None,
    backend: str = "auto",
    out: Any = None,
    **parameters: "Unpack[keywords.Stereocost]",
) -> Array: ...
@documented(natures.COST_VOLUME)
def cost_volume(
    left: Any,
    right: Any,
    *,
    layout: str | None = None,
    backend: str = "auto",
    out: Any = None,
    **parameters: "Unpack[keywords.Stereocost]",
) -> Any:
    """The cost of each disparity at each pixel of the left view, as uint8 of shape (D, H, W).

    >>> best = cf.cost_volume(left, right, cost="census").argmin(0)
    """
    return run(natures.COST_VOLUME, (left, right), (layout, backend, None), parameters, out)
