# The stages of .ci/run, side by side.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  stage:
    name: ${{ matrix.stage }}
    runs-on: ubuntu-24.04
    container: nvidia/cuda:13.0.0-devel-ubuntu24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        stage: [style, wheel, aarch64, cuda-12, latest-gstreamer, tidy, sanitizers, test]
    steps:
      - name: Install what the checkout needs
        run: apt-get update -qq && apt-get install -y -qq ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Run the stage
        env:
          STAGE: ${{ matrix.stage }}
        run: |
          git config --global --add safe.directory '*'
          ".ci/$STAGE"
