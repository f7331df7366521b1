"""From words such as `cudablur sigma=3` to elements whose properties are checked and set."""

import functools
import os
import re
import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import gi

from .report import Failure

gi.require_version("Gst", "1.0")
gi.require_version("GstVideo", "1.0")
from gi.repository import GObject, Gst, GstVideo

__all__ = [
    "Gst",
    "GstVideo",
    "Step",
    "describe",
    "make",
    "our_elements",
    "parse_steps",
    "set_properties",
    "version",
]

BOOLEANS = {
    "true": True,
    "yes": True,
    "t": True,
    "1": True,
    "false": False,
    "no": False,
    "f": False,
    "0": False,
}


@dataclass
class Step:
    name: str
    element: Any
    given: dict[str, Any] = field(default_factory=dict)
    """The values that were set, with a choice as its name."""

    @property
    def is_ours(self) -> bool:
        return self.name in (*our_elements(), "cudastereopack")


def make(name: str, **properties: object) -> Any:
    if not Gst.ElementFactory.find(name):
        raise Failure(f"GStreamer does not find {name}. In a checkout, run scripts/setup.")
    element = Gst.ElementFactory.make(name)
    element.set_properties(**properties)
    return element


@functools.cache
def our_elements() -> list[str]:
    """Those that take one stream."""
    Gst.init(None)
    factories = Gst.Registry.get().get_feature_list_by_plugin("cudafilters")
    if not factories:
        raise Failure("GStreamer does not find the plugin. In a checkout, run scripts/setup.")
    return sorted(f.get_name() for f in factories if f.get_num_pad_templates() == 2)


def version() -> str:
    our_elements()
    return str(Gst.Registry.get().find_plugin("cudafilters").get_version())


def settable(element: Any) -> dict[str, Any]:
    inherited = ("name", "parent", "qos")
    return {
        s.name: s
        for s in element.list_properties()
        if s.flags & GObject.ParamFlags.WRITABLE and s.name not in inherited
    }


def choices_of(spec: Any) -> dict[str, int]:
    return {choice.value_nick: number for number, choice in spec.enum_class.__enum_values__.items()}


def allowed(spec: Any) -> str:
    if spec.value_type.is_a(GObject.TYPE_ENUM):
        return "one of " + ", ".join(choices_of(spec))
    if spec.value_type == GObject.TYPE_BOOLEAN:
        return "true or false"
    if not hasattr(spec, "minimum"):
        return "text"
    kind = "number" if isinstance(spec.minimum, float) else "whole number"
    return f"a {kind} from {spec.minimum:.10g} to {spec.maximum:.10g}"


def value_of(spec: Any, text: str) -> Any:
    """Raises a LookupError or a ValueError if the property does not take it."""
    if spec.value_type.is_a(GObject.TYPE_ENUM):
        choices = choices_of(spec)
        return ({name: name for name in choices} | {str(n): name for name, n in choices.items()})[
            text
        ]
    if spec.value_type == GObject.TYPE_BOOLEAN:
        return BOOLEANS[text.lower()]
    if not hasattr(spec, "minimum"):
        return re.sub(r'^"(.*)"$', r"\1", text)  # as gst-launch-1.0 takes it
    number = (
        float(text)
        if isinstance(spec.minimum, float)
        else int(text, 16 if "x" in text.lower() else 10)
    )
    if not spec.minimum <= number <= spec.maximum:
        raise ValueError
    return number


def utf8_name(text: str) -> str:
    """GObject only takes UTF-8, so a file of any other name is held open and named by that."""
    if text == os.fsencode(text).decode(errors="replace"):
        return text
    try:
        return f"/proc/self/fd/{os.open(text, os.O_RDONLY)}"
    except OSError as error:
        raise Failure(f'Cannot open "{text}": {error.strerror}.') from error


def set_properties(steps: Sequence[Step], word: str) -> None:
    """Sets `name=value` on each of the steps that has it."""
    name, _, text = word.partition("=")
    name = name.replace("_", "-")
    owners = [step for step in steps if name in settable(step.element) or name in ("name", "qos")]
    if not owners:
        known = dict.fromkeys(key for step in steps for key in settable(step.element))
        raise Failure(f'There is no property "{name}" to set. There are {", ".join(known)}.')
    for step in owners:
        spec = step.element.find_property(name)
        try:
            value = value_of(spec, text)
        except (LookupError, ValueError):
            raise Failure(f'"{name}" takes {allowed(spec)}, not "{text}".') from None
        if name == "zones" and step.given.get(name):
            value = f"{step.given[name]};{value}"
        step.given[name] = value
        if spec.value_type == GObject.TYPE_STRING:
            step.element.set_property(name, utf8_name(value))
        elif isinstance(value, str):
            Gst.util_set_object_arg(step.element, name, value)
        else:
            step.element.set_property(name, value)


def parse_steps(words: Sequence[str]) -> list[Step]:
    steps: list[Step] = []
    for word in (word for word in words if word != "!"):
        if "=" in word and steps:
            set_properties(steps[-1:], word)
            continue
        name = f"cuda{word}" if f"cuda{word}" in our_elements() else word
        element = name.isascii() and Gst.ElementFactory.find(name) and Gst.ElementFactory.make(name)
        if not (element and element.get_static_pad("sink") and element.get_static_pad("src")):
            raise Failure(f'There is no filter "{word}". There are {", ".join(our_elements())}.')
        steps.append(Step(name, element))
    return steps


def names_places(steps: Sequence[Step]) -> bool:
    """Whether it matters which way up the picture is: with zones, a mask or a detector."""
    return any(step.name == "cudaredact" for step in steps)


def describe() -> str:
    """Every element with its properties."""
    width = min(shutil.get_terminal_size().columns, 100)
    lines = []
    for name in our_elements():
        element = Gst.ElementFactory.make(name)
        lines += ["", textwrap.fill(f"{name}: {element.get_metadata('description')}", width)]
        for key, spec in settable(element).items():
            default = element.get_property(key)
            shown = getattr(default, "value_nick", "" if default is None else str(default).lower())
            text = f"  {key}={shown}: {spec.blurb}. It takes {allowed(spec)}."
            lines.append(textwrap.fill(text, width, subsequent_indent="      "))
    return "\n".join(lines)
