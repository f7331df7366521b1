"""How each filter takes arrays, where that differs from the usual."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ._camera import library_parameters
from ._library import Handle, Value


class Nature(NamedTuple):
    name: str
    treats_channels_alone: bool = False
    weighs_by_alpha: bool = False
    defaults_to_time: bool = False
    """Its element looks at several frames unless it is told not to."""
    makes_maps: bool = False
    """Its output has channels of its own, and has them last."""
    stacks_maps: bool = False
    """Its output has a map for each disparity, below each other."""
    takes_boxes: bool = False
    for_library: Callable[[Mapping[str, Any]], Mapping[str, Value]] = lambda parameters: parameters

    def open(self, place: int | str) -> Handle:
        return Handle(self.name, place)


BLUR = Nature("blur", treats_channels_alone=True, weighs_by_alpha=True)
MEDIAN = Nature("median", treats_channels_alone=True, defaults_to_time=True)
NLM = Nature("nlm")
DENOISE = Nature("denoise", defaults_to_time=True)
FLARE = Nature("flare")
REDACT = Nature("redact", takes_boxes=True)
RECTIFY = Nature("rectify")
STEREO = Nature("stereo", makes_maps=True, for_library=library_parameters)
COST_VOLUME = Nature("stereocost", makes_maps=True, stacks_maps=True)

NATURES = {
    each.name: each
    for each in (BLUR, MEDIAN, NLM, DENOISE, FLARE, REDACT, RECTIFY, STEREO, COST_VOLUME)
}
NATURES["cost_volume"] = COST_VOLUME
