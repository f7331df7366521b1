#!/usr/bin/python3
"""Keeps the manual true: its property tables, its commands, the recipes and the examples."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from scripted import BUILD, ROOT, main

sys.path.insert(0, str(ROOT / "pipelines"))

import numpy as np
import PIL.Image
from recipe import Gst

# isort: split
from gi.repository import GObject

SHOWN = [
    "cudablur",
    "cudamedian3d",
    "cudanlm",
    "cudadenoise",
    "cudaflare",
    "cudaredact",
    "cudastereocost",
    "cudastereo",
]
ELEMENTS = [*SHOWN, "cudastereopack", "cudarectify"]
FRAMES = 6
SHIFT = 10
HDR10 = (
    "log-level=none:colorprim=bt2020:transfer=smpte2084:colormatrix=bt2020nc:max-cll=1000,400:"
    "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1)"
)
AWKWARD = 'it\'s a "clip" ! of $mine, 100%.mp4'
CAMCHAIN = """
cam0: {intrinsics: [700, 700, 79.5, 47.5], distortion_coeffs: [0, 0, 0, 0]}
cam1: {intrinsics: [700, 700, 79.5, 47.5], distortion_coeffs: [0, 0, 0, 0],
       T_cn_cnm1: [[1, 0, 0, -0.06], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]}
"""

folder = tempfile.TemporaryDirectory()


def run(*command, check=True):
    result = subprocess.run(command, cwd=folder.name, capture_output=True, text=True, timeout=300)
    if check and result.returncode != 0:
        raise AssertionError(f"{command}:\n{result.stdout}{result.stderr}")
    return result


def probe(name, *options):
    return json.loads(run("ffprobe", "-v", "error", "-of", "json", *options, f"file:{name}").stdout)


def count_frames(name):
    streams = probe(name, "-count_frames", "-select_streams", "v", "-show_streams")["streams"]
    return int(streams[0]["nb_read_frames"])


def setUpModule():
    for name in ("pipelines", "examples"):
        (Path(folder.name) / name).symlink_to(ROOT / name)
    (Path(folder.name) / "build").symlink_to(BUILD)

    def make(name, source, *options):
        run("ffmpeg", "-f", "lavfi", "-i", source, *options, name)

    clip = f"testsrc2=s=160x96:r=25:d={FRAMES / 25}"
    make("input.mp4", clip, "-f", "lavfi", "-i", f"sine=d={FRAMES / 25}")
    make("hdr10.mp4", clip, "-pix_fmt", "yuv420p10le", "-c:v", "libx265", "-x265-params", HDR10)
    make("still.exr", clip, "-frames:v", "1")
    make("psf.png", "color=white:s=8x8", "-frames:v", "1")
    texture = f"color=gray:s=200x96:r=25:d={FRAMES / 25},noise=alls=60"
    make("left.mp4", f"{texture},crop=160:96:0:0", "-crf", "1")
    make("right.mp4", f"{texture},crop=160:96:{SHIFT}:0", "-crf", "1")
    run(
        "ffmpeg", "-i", "left.mp4", "-i", "right.mp4", "-lavfi", "hstack", "-crf", "1", "stereo.mp4"
    )
    (Path(folder.name) / "camchain.yaml").write_text(CAMCHAIN)
    os.link(Path(folder.name) / "input.mp4", Path(folder.name) / AWKWARD)
    (Path(folder.name) / "notes.mp4").write_text("This is no video.\n" * 50)


def documented_properties(page):
    rows = re.findall(r"^\| `([a-z0-9-]+)` \| ([^|]*) \| ([^|]*) \|", page.read_text(), re.M)
    return {name: (default.strip("`"), values.replace("`", "")) for name, default, values in rows}


def describe(element, spec):
    value = element.get_property(spec.name)
    if not spec.flags & GObject.ParamFlags.WRITABLE:
        return "read only", ""
    if spec.value_type.is_a(GObject.TYPE_ENUM):
        choices = type(value).__enum_values__.values()
        return value.value_nick, ", ".join(choice.value_nick for choice in choices)
    if spec.value_type == GObject.TYPE_BOOLEAN:
        return str(value).lower(), ""
    if spec.value_type == GObject.TYPE_STRING:
        return value or "none", ""
    if spec.value_type == GObject.TYPE_UINT:
        return hex(value), ""
    return f"{value:.10g}", f"{spec.minimum:.10g} to {spec.maximum:.10g}"


class Manual(unittest.TestCase):
    maxDiff = None

    def test_the_documented_properties_are_the_real_ones(self):
        for name in ELEMENTS:
            element = Gst.ElementFactory.make(name)
            specs = [
                s for s in element.list_properties() if s.owner_type.name.startswith("GstCuda")
            ]
            documented = documented_properties(ROOT / "docs" / "elements.md")
            documented |= documented_properties(ROOT / "docs" / f"{name}.md")
            self.assertEqual(documented, {spec.name: describe(element, spec) for spec in specs})

    def test_the_documented_commands_run(self):
        """Blocks marked `sh` run anywhere; `console` ones need hardware or change the system."""
        commands = [
            command
            for page in [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
            for block in re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)
            for command in block.replace("\\\n", " ").splitlines()
        ]
        self.assertGreater(len(commands), 15)
        for command in commands:
            run("bash", "-c", command)
            for video in re.findall(r"\boutput\.(?:mp4|mkv)", command):
                self.assertEqual(count_frames(video), FRAMES, command)
                (Path(folder.name) / video).unlink()


class Recipes(unittest.TestCase):
    def test_depth_is_saved_in_millimetres(self):
        run("pipelines/stereo-depth", "stereo.mp4", "mm.png", "focal-length=700", "baseline=60")
        depth = np.asarray(PIL.Image.open(Path(folder.name) / "mm.png"))
        self.assertAlmostEqual(np.median(depth), 700 * 60 / SHIFT, delta=10)

    def test_two_files_give_depth_in_16_bits_or_an_error(self):
        camera = ["output=depth", "focal-length=700", "baseline=60"]
        for command in (
            ["pipelines/rig-depth", "left.mp4", "right.mp4", "camchain.yaml", "mm.mkv"],
            ["pipelines/stereo-pair", "left.mp4", "right.mp4", "160", "mm.mkv", *camera],
        ):
            run(*command)
            run("ffmpeg", "-y", "-i", "mm.mkv", "-f", "rawvideo", "mm.raw")
            depth = np.fromfile(Path(folder.name) / "mm.raw", "<u2")
            self.assertEqual(depth.size, FRAMES * 160 * 96)
            self.assertAlmostEqual(np.median(depth), 700 * 60 / SHIFT, delta=10)
            refused = run(*(word.replace(".mkv", ".mp4") for word in command), check=False)
            self.assertIn(".mkv", refused.stderr)

    def test_a_cloud_is_in_metres(self):
        run("pipelines/rig-cloud", "left.mp4", "right.mp4", "camchain.yaml", "wall.ply")
        head, body = (Path(folder.name) / "wall.ply").read_bytes().split(b"end_header\n", 1)
        points = np.frombuffer(body, [("place", "<f4", 3), ("color", "u1", 3)])
        self.assertIn(f"element vertex {points.size}".encode(), head)
        self.assertAlmostEqual(np.median(points["place"][:, 2]), 4.2, delta=0.01)
        self.assertAlmostEqual(points["place"][:, 0].max(), 4.2 * 79.5 / 700, delta=0.02)
        self.assertAlmostEqual(points["color"].mean(), 128, delta=5)

    def test_the_cost_volume_shows_the_shift(self):
        lines = run("pipelines/cost_volume.py", "stereo.mp4").stdout.splitlines()
        self.assertEqual(lines, [f"frame {i}: disparity {SHIFT}" for i in range(FRAMES)])

    def test_a_file_that_is_no_video_is_named_and_nothing_is_lost(self):
        kept = Path(folder.name) / "kept.mp4"
        kept.write_text("precious")
        for command in (
            ["pipelines/despeckle", "notes.mp4", "kept.mp4"],
            ["pipelines/flare-still", "notes.mp4", "kept.mp4"],
            ["pipelines/focus_pull.py", "notes.mp4", "kept.mp4"],
            [sys.executable, "pipelines/demo.py", "notes.mp4"],
        ):
            result = run(*command, check=False)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn('"notes.mp4"', result.stderr)
            self.assertEqual(kept.read_text(), "precious")

    def test_an_output_that_cannot_be_written_is_not_blamed_on_the_input(self):
        for recipe in ("pipelines/despeckle", "pipelines/focus_pull.py"):
            result = run(recipe, "input.mp4", "nowhere/out.mp4", check=False)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn("nowhere/out.mp4", result.stderr)
            self.assertNotIn("input.mp4", result.stderr)

    def test_the_demo_runs_every_effect(self):
        printed = run(sys.executable, "pipelines/demo.py", AWKWARD).stdout
        self.assertEqual(re.findall(r"\] (\w+) +\d+ frames a second", printed), SHOWN)
        self.assertEqual(count_frames("demo-output/demo.mp4"), FRAMES * len(SHOWN))


class Masters(unittest.TestCase):
    def test_deep_masters_are_denoised_with_no_converter(self):
        for name, encoding, samples, shape in (
            ("hevc.mp4", "libx265 -x265-params log-level=none", "yuv420p12le", "I420_12LE"),
            ("prores.mov", "prores_ks", "yuv422p10le", "I422_10LE"),
        ):
            run(*f"ffmpeg -i left.mp4 -pix_fmt {samples} -c:v {encoding} {name}".split())
            decoded = f"gst-launch-1.0 -v filesrc location={name} ! decodebin"
            log = run(*f"{decoded} ! cudanlm noise=40 ! filesink location=after".split()).stdout
            run(*f"{decoded} ! filesink location=before".split())
            self.assertRegex(log, rf"cudanlm0.GstPad:src: caps = .*format=\(string\){shape}")
            before, after = (np.fromfile(Path(folder.name) / n, "<u2") for n in ("before", "after"))
            self.assertEqual(after.size, before.size)
            self.assertAlmostEqual(after.mean(), before.mean(), delta=2)
            self.assertLess(after.std(), before.std() / 2)
            self.assertEqual(set(after % 4), {0, 1, 2, 3})


class Examples(unittest.TestCase):
    def test_the_radius_changes_while_playing(self):
        means = [f"radius {r}: the white pixel becomes {m}" for r, m in enumerate([255, 28, 10, 5])]
        for program in ("build/examples/live-property", "examples/live_property.py"):
            self.assertEqual(run(program).stdout.splitlines(), means)

    def test_an_applications_detections_are_hidden(self):
        levels = re.findall(r"\d+", run("build/examples/own-detector").stdout)
        self.assertEqual(levels, ["64"] * 3)

    def test_the_library_can_be_unloaded_and_loaded_again(self):
        library = BUILD / "lib" / "libcudafilters.so.1"
        self.assertEqual(run(sys.executable, ROOT / "tests/lib/reload.py", library).stdout, "3\n")

    def test_a_float_picture_gets_spikes(self):
        on, between = map(float, re.findall(r"\d+\.\d+", run("build/examples/float-flare").stdout))
        self.assertGreater(on, 5 * between)


if __name__ == "__main__":
    main()
