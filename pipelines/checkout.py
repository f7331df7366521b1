"""Importing this makes a checkout's command, plugins and Python package the ones in use."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CUDAFILTERS_BUILD", ROOT / "build"))

os.environ["GST_PLUGIN_PATH"] = os.pathsep.join(
    filter(None, [os.getenv("GST_PLUGIN_PATH"), str(BUILD / "plugin"), str(BUILD / "command")])
)
sys.path += [str(ROOT / "command"), str(BUILD / "python")]
