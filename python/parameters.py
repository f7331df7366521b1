#!/usr/bin/python3
"""Prints cudafilters/_parameters.py from the library's table of parameters. After a change to that:

PYTHONPATH=build/python python/parameters.py > python/cudafilters/_parameters.py"""

import sys

sys.path.append(sys.path.pop(0))  # The package beside this file has no library.

from cudafilters import _library
from cudafilters._natures import NATURES

HEAD = '''"""The keywords, for editors and type checkers. python/parameters.py writes this."""

from os import PathLike
from typing import Literal, SupportsFloat, SupportsIndex, TypedDict

import numpy as np'''
TYPES = {
    _library.INTEGER: "SupportsIndex",
    _library.BOOLEAN: "bool | np.bool_",
    _library.NUMBER: "SupportsFloat",
    _library.TEXT: "str | PathLike[str]",
}


def type_of(name: str, key: str, parameter: _library.Parameter) -> str:
    choices = [*parameter.choices, *["points"] * ((name, key) == ("stereo", "output"))]
    listed = ", ".join(f'"{choice}"' for choice in choices) + ", True, False" * ("true" in choices)
    return TYPES.get(parameter.kind, f"Literal[{listed}]")


def main() -> None:
    print(HEAD)
    for name in dict.fromkeys(nature.name for nature in NATURES.values()):
        print(f"\n\nclass {name.title()}(TypedDict, total=False):")
        for key, parameter in _library.parameters_of(name).items():
            if key != "layout":
                print(f"    {key}: {type_of(name, key, parameter)} | None")


if __name__ == "__main__":
    main()
