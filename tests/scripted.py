"""What the suites in Python share: where things are, memory, and the line that sums a run up."""

import os
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CUDAFILTERS_BUILD", ROOT / "build"))
SEED = int(os.environ.get("CUDAFILTERS_SEED", 0))
os.environ["GST_PLUGIN_PATH"] = str(BUILD / "plugin")
os.environ["PYTHONPATH"] = str(BUILD / "python")
sys.path.append(os.environ["PYTHONPATH"])


def resident_kb(pid="self"):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") // 1024


def main():
    result = unittest.main(exit=False).result
    failed, skipped = len(result.failures) + len(result.errors), len(result.skipped)
    passed = max(result.testsRun - failed - skipped, 0)
    if failed:
        print(f"The seed was CUDAFILTERS_SEED={SEED}.")
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    sys.exit(failed > 0)
