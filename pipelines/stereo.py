"""The stereo recipes, from a checkout that is built. Each names its job first."""

import checkout  # noqa: F401
from cudafilters_command.output import run_program
from cudafilters_command.stereo import main

run_program(main)
