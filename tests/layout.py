#!/usr/bin/python3
"""Holds the tree to the rules of docs/architecture.md."""

import re
import subprocess
import unittest

from scripted import BUILD, ROOT, main

MAY_USE = {
    "core": [],
    "filters": ["core"],
    "cpu": ["core", "filters"],
    "cuda": ["core", "filters"],
    "lib": ["core", "filters", "cpu", "cuda"],
    "plugin": ["core", "lib", "cuda"],
}
FAMILIES = sorted(path.name for path in (ROOT / "filters").iterdir() if path.is_dir())


class Layout(unittest.TestCase):
    def test_a_folder_uses_only_those_above_it(self):
        for folder, allowed in MAY_USE.items():
            for path in (ROOT / folder).rglob("*.[ch]*"):
                text = path.read_text()
                for used in re.findall(r'#include "(\w+)/', text):
                    self.assertIn(used, [folder, *allowed], path)
                self.assertTrue(folder == "plugin" or "#include <gst/" not in text, path)

    def test_a_family_has_its_name_in_every_folder(self):
        for folder in ("cpu", "cuda", "tests"):
            for family in FAMILIES:
                self.assertTrue((ROOT / folder / family).is_dir(), f"{folder}/{family}")

    def test_a_familys_kernels_are_rebuilt_for_its_own_formulas_alone(self):
        listing = subprocess.check_output(["ninja", "-C", BUILD, "-t", "deps"], text=True)
        seen = set()
        for record in listing.split("\n\n"):
            target = re.match(r"(cpu|cuda)/.*: #deps.*\n.*", record)
            if not target or "STALE" in target[0]:
                continue
            own = {family for family in FAMILIES if f"/{target[1]}/{family}/" in target[0]}
            used = {family for family in FAMILIES if f"/filters/{family}/" in record}
            self.assertLessEqual(used, own | {"motion"}, target[0])
            seen |= {(target[1], family) for family in used & own}
        has_cuda = (BUILD / "cuda" / "libcf-cuda.a").exists()
        self.assertEqual(len(seen), len(FAMILIES) * (2 if has_cuda else 1))

    def test_the_workflow_runs_the_stages_of_ci(self):
        stages = re.search(r"for stage in (.*); do", (ROOT / ".ci" / "run").read_text())[1]
        workflow = (ROOT / ".github" / "workflows" / "ci.yml").read_text()
        self.assertIn(f"stage: [{stages.replace(' ', ', ')}]", workflow)


if __name__ == "__main__":
    main()
