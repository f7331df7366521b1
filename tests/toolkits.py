#!/usr/bin/python3
"""Configures the project beside toolkits and cards that are made up for the purpose."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from scripted import ROOT, main

NVCC = shutil.which("nvcc", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")


class Toolkits(unittest.TestCase):
    def configure(self, programs, *options):
        """Returns what meson printed, and its build file if it wrote one."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for program, script in programs.items():
                (folder / program).write_text(f"#!/bin/sh\n{script}\n")
                (folder / program).chmod(0o755)
            result = subprocess.run(
                ["meson", "setup", "-Dtests=false", *options, folder / "build", ROOT],
                env=os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"},
                capture_output=True,
                text=True,
            )
            rules = folder / "build" / "build.ninja"
            return result.stdout, rules.read_text() if result.returncode == 0 else None

    def test_a_toolkit_that_cannot_be_used_gives_the_cpu_build_and_a_note(self):
        broken = {"nvcc": "echo unsupported GNU version >&2; exit 1"}
        printed, rules = self.configure(broken)
        self.assertRegex(printed, "cannot be used: unsupported GNU version\nOnly the CPU")
        self.assertNotIn("CF_HAVE_CUDA", rules)
        printed, rules = self.configure(broken, "-Dcuda=enabled")
        self.assertIsNone(rules)
        self.assertIn("unsupported GNU version", printed)

    @unittest.skipUnless(NVCC, "there is no CUDA toolkit")
    def test_a_wrapper_finds_its_toolkit_and_the_cards_choose_the_code(self):
        """A distribution's nvcc is such a wrapper, with no toolkit above its folder."""
        cards = "printf '8.6\\n6.1\\n8.9\\n8.6\\n99.9\\n'"
        printed, rules = self.configure({"nvcc": f'exec {NVCC} "$@"', "nvidia-smi": cards})
        self.assertRegex(printed, r"Compute capabilities *: 86 89 75-ptx\n")
        self.assertRegex(rules, r" /\S+/libcudart_static\.a")

    @unittest.skipUnless(NVCC, "there is no CUDA toolkit")
    def test_a_release_is_for_the_cards_that_the_toolkit_knows(self):
        old = f'[ "$1" = --list-gpu-code ] && echo sm_75 sm_80 sm_86 sm_90 || exec {NVCC} "$@"'
        printed, rules = self.configure({"nvcc": old}, "-Dgpu_archs=release")
        self.assertRegex(printed, r"Compute capabilities *: 75 80 86 90 75-ptx\n")
        self.assertIn("arch=compute_80,code=sm_86", rules)


if __name__ == "__main__":
    main()
