#!/usr/bin/python3
"""Holds the interface that has been released, which released.txt lists, a fact to a line.

At a release, `tests/released.py --list` prints what to add to it."""

import inspect
import os
import re
import subprocess
import sys
import unittest

import gi
from scripted import BUILD, ROOT, main

gi.require_version("Gst", "1.0")
import cudafilters
from gi.repository import GObject, Gst

Gst.init(None)

# Whether CUDAMemory carries these depends on GStreamer's version.
VARYING_IN_CUDA = ("NV21", "P012_LE", "I420_12LE", "Y444_10LE", "Y444_12LE", "GBR_10LE", "GBR_12LE")


def property_facts(element, spec):
    value = element.get_property(spec.name)
    flags = {
        "writable": GObject.ParamFlags.WRITABLE,
        "while playing": Gst.PARAM_MUTABLE_PLAYING,
        "controllable": Gst.PARAM_CONTROLLABLE,
    }
    words = [spec.value_type.name, *(name for name, flag in flags.items() if spec.flags & flag)]
    if spec.value_type.is_a(GObject.TYPE_ENUM):
        for choice in type(value).__enum_values__.values():
            yield f"{int(choice)} is {choice.value_nick}"
        value = value.value_nick
    elif hasattr(spec, "minimum"):
        words.append(f"{spec.minimum:.10g} to {spec.maximum:.10g}")
    yield f"{', '.join(words)}, default {value}"


def pad_facts(pad):
    caps = pad.get_pad_template_caps()
    for i in range(caps.get_size()):
        text = caps.get_structure(i).to_string()
        names = re.search(r"format=\(string\)(\{.*\}|\w+)", text)[1].strip("{ }").replace(",", "")
        if "CUDAMemory" in caps.get_features(i).to_string():
            names = " ".join(name for name in names.split() if name not in VARYING_IN_CUDA)
        sizes = "x".join(re.findall(r"(?:width|height)=\(int\)\[ 1, (\d+) \]", text))
        yield f"{caps.get_features(i).to_string()} up to {sizes}, {names} ..."


def element_facts():
    for factory in Gst.Registry.get().get_feature_list_by_plugin("cudafilters"):
        element, name = factory.create(), factory.get_name()
        yield f"{name}: {element.__gtype__.name}, {factory.get_metadata('klass')}"
        for spec in element.list_properties():
            if spec.owner_type.name.startswith("GstCuda") or spec.name == "qos":
                yield from (f"{name} {spec.name}: {f}" for f in property_facts(element, spec))
        for pad in element.pads:
            yield from (f"{name} {pad.get_name()}: {fact}" for fact in pad_facts(pad))


def library_facts():
    library = next(BUILD.glob("*/libcudafilters.so.1"))
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True)
    yield from (f"{library.name}: {symbol}" for symbol in symbols.split())
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "lib" / "cudafilters.h").read_text(), flags=re.S)
    for name, value in re.findall(r"(CUDAFILTERS_\w+) = (\d+)", header):
        yield f"cudafilters.h: {name} is {value}"
    for members, name in re.findall(r"typedef struct \w* ?\{(.*?)\} (\w+);", header, re.S):
        yield f"cudafilters.h: {name} has {' '.join(members.split())} ..."
    for declaration in re.findall(r"^CUDAFILTERS_API (.*?);", header, re.S | re.M):
        yield f"cudafilters.h: {' '.join(declaration.split())}"


def python_facts():
    """The functions' other keywords are the elements' properties."""
    functions = {name: getattr(cudafilters, name) for name in cudafilters.__all__}
    for name, method in vars(cudafilters.Filter).items():
        if name == "__call__" or not name.startswith("_"):
            functions[f"Filter.{name}"] = method
    for name, function in functions.items():
        yield f"cudafilters.{name}: exists"
        for place, given in enumerate(inspect.signature(function).parameters.values()):
            where = f" at {place}" if given.kind == given.POSITIONAL_OR_KEYWORD else ""
            default = "" if given.default is given.empty else f", default {given.default!r}"
            if given.kind != given.VAR_KEYWORD:
                yield f"cudafilters.{name}: takes {given.name}{where}{default}"


def command_facts():
    usage = subprocess.check_output([ROOT / "pipelines" / "cudafilters", "--help"], text=True)
    for options in re.findall(r"^  (-\S.*?)(?:  |$)", usage, re.M):
        yield from (f"cudafilters: takes {option}" for option in options.split(", "))
    for recipe in (ROOT / "pipelines").iterdir():
        if recipe.is_file() and os.access(recipe, os.X_OK):
            yield f"pipelines/{recipe.name}: exists"
    options = (ROOT / "meson_options.txt").read_text()
    yield from (f"meson: takes -D{name}" for name in re.findall(r"^option\('(\w+)'", options, re.M))


def facts():
    return [*element_facts(), *library_facts(), *python_facts(), *command_facts()]


class Released(unittest.TestCase):
    def test_every_released_fact_holds(self):
        """A list that ends with dots may have grown at its end."""
        now = facts()
        has_cuda = any("CUDAMemory" in fact for fact in now)
        for fact in (ROOT / "tests" / "released.txt").read_text().splitlines():
            if not fact.endswith("..."):
                self.assertIn(fact, now)
            elif has_cuda or "CUDAMemory" not in fact:
                self.assertTrue(any(f.startswith(fact[:-3]) for f in now), fact)


if __name__ == "__main__":
    if sys.argv[1:] == ["--list"]:
        print(*sorted(facts()), sep="\n")
    else:
        main()
