# shellcheck shell=bash
# Puts the linters, at their pinned versions, on the PATH.
scripts/install-packages python3-venv
/usr/bin/python3 -m venv build-linters
build-linters/bin/pip install --quiet --requirement .ci/requirements.txt
PATH=$PWD/build-linters/bin:$PATH
