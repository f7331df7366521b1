#!/usr/bin/python3
"""The film-grain table, as aomenc takes it and dav1d plays it."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from scripted import SEED, main

# isort: split
import cudafilters as cf
import numpy as np
from scipy import ndimage

H, W, SHOT, RATE = 192, 256, 5, 30
chance = np.random.default_rng(27 + SEED)


def run(*words, data=None):
    return subprocess.run(list(map(str, words)), input=data, capture_output=True, check=True).stdout


def grain(shape, width):
    noise = ndimage.gaussian_filter(chance.normal(size=shape), (0, width, width))
    return noise / noise.std()


def shot(turned, width, deviations, chroma_deviation):
    """In I420: a ramp from dark to bright, with grain whose strength follows it."""
    ramp = np.broadcast_to(np.linspace(30, 225, W)[:: -1 if turned else 1], (SHOT, H, W))
    luma = ramp + grain(ramp.shape, width) * np.interp(ramp, (30, 225), deviations)
    chroma = 128 + chroma_deviation * grain((SHOT, H, W // 2), 0.5)
    return np.hstack([luma, chroma.reshape(SHOT, H // 2, W)]).round().clip(0, 255).astype("u1")


def coarseness(noise):
    """The correlation of neighbours, across and down."""
    pairs = (noise[..., 1:] * noise[..., :-1], noise[:, 1:] * noise[:, :-1])
    return np.array([pair.mean() for pair in pairs]) / noise.var()


class Grain(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.table = self.folder / "grain.tbl"

    def entries(self):
        lines = self.table.read_text().splitlines()
        return [[int(word) for word in line.split()[1:4]] for line in lines if line[0] == "E"]

    def play(self, clip):
        """The denoised clip, and the grain that a player adds to it."""
        source, coded = self.folder / "clean.y4m", self.folder / "coded.ivf"
        line = f"fdsrc ! rawvideoparse width={W} height={H} framerate={RATE}/1 ! cudadenoise"
        table = f"grain-table-location={self.table}"
        clean = run(
            "gst-launch-1.0", "-q", *line.split(), table, "!", "fdsink", data=clip.tobytes()
        )
        clean = np.frombuffer(clean, "u1").reshape(clip.shape)
        head = f"YUV4MPEG2 W{W} H{H} F{RATE}:1 Ip C420jpeg\n".encode()
        source.write_bytes(head + b"".join(b"FRAME\n" + frame.tobytes() for frame in clean))
        quick = ["--cpu-used=6", "--passes=1", "--end-usage=q", "--cq-level=20"]
        run("aomenc", *quick, f"--film-grain-table={self.table}", "-o", coded, source)
        plain, grainy = (
            np.frombuffer(
                run("dav1d", "-q", "-i", coded, "--filmgrain", on, "--muxer", "yuv", "-o", "-"),
                "u1",
            ).reshape(clip.shape)
            for on in (0, 1)
        )
        return clean, grainy.astype(float) - plain

    def test_each_scene_plays_with_the_grain_that_it_lost(self):
        shots = shot(False, 0.7, (14, 3), 4), shot(True, 0, (4, 9), 2), shot(False, 0, (0, 0), 0)
        clip = np.vstack(shots)
        clean, played = self.play(clip)
        removed = clip.astype(float) - clean
        cuts = [round((n * SHOT - 0.5) / RATE * 1e7) for n in (1, 2)]
        np.testing.assert_allclose(
            self.entries(),
            [[0, cuts[0], 1], [*cuts, 1], [cuts[1], 2**63 - 1, 0]],
            atol=0.5,
            rtol=1e-6,
        )
        for frames in np.s_[:SHOT], np.s_[SHOT : 2 * SHOT]:
            bands = [np.s_[frames, :H, x : x + W // 4] for x in range(0, W, W // 4)]
            for part in (*bands, np.s_[frames, H:]):
                self.assertAlmostEqual(played[part].std() / removed[part].std(), 1, delta=0.15)
            np.testing.assert_allclose(
                coarseness(played[frames, :H]), coarseness(removed[frames, :H]), atol=0.07
            )
        self.assertEqual(abs(played[2 * SHOT :]).max(), 0)

    def test_arrays_take_their_times_from_the_rate(self):
        gray = np.vstack([shot(turned, 0, (8, 8), 0)[:, :H] for turned in (False, True)])
        for clip in gray, np.stack([gray] * 3, -1), (gray / 255).astype("f4"):
            layout = "THWC"[: clip.ndim]
            cf.denoise(clip, layout=layout, grain_table_location=self.table, grain_table_rate=10)
            self.assertEqual(self.entries(), [[0, 4_500_000, 1], [4_500_000, 2**63 - 1, 1]])

    def test_a_table_that_cannot_be_written_is_an_error(self):
        picture = shot(False, 0, (8, 8), 0)[0]
        for location in self.folder / "missing" / "grain.tbl", "/dev/full":
            with self.assertRaisesRegex(OSError, "grain table"):
                cf.denoise(picture, grain_table_location=location)
        with self.assertRaisesRegex(ValueError, "show-removed"):
            cf.denoise(picture, grain_table_location=self.table, show_removed=True)


if __name__ == "__main__":
    main()
