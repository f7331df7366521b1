#!/usr/bin/python3
"""cudarectify against OpenCV, and on calibration files as people save them."""

import itertools
import os
import re
import sys
import tempfile
import unittest
import warnings
from pathlib import Path

from scripted import ROOT, SEED, main

sys.path.insert(0, str(ROOT / "pipelines"))

import cudafilters as cf
import cv2
import numpy as np
from frames import run

WIDTH, HEIGHT = 640, 480
MATRICES = [
    np.array([[f, 0, x], [0, f - 2, y], [0, 0, 1.0]])
    for f, x, y in ((430, 310, 244), (434, 327, 233))
]
TURN, SHIFT = np.array([0.01, -0.02, 0.015]), np.array([-0.11, 0.002, -0.001])
ROTATION = cv2.Rodrigues(TURN)[0]
PLAIN = np.array([-0.28, 0.07, 0.001, -0.002, 0.004])
FULL = np.array([*PLAIN, 0.02, -0.01, 0.005, 0.002, -0.001, 0.001, 0.0005, 0.01, -0.015])
FISHEYE = np.array([-0.02, 0.01, -0.003, 0.001])
DATA = Path(os.environ.get("CUDAFILTERS_DATA", "/nowhere")) / "calibration"

folder = tempfile.TemporaryDirectory()


def saved(text, name="file"):
    path = Path(folder.name) / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def by_opencv(name, suffix="yml", **matrices):
    storage = cv2.FileStorage(f"{folder.name}/{name}.{suffix}", cv2.FILE_STORAGE_WRITE)
    for key, value in matrices.items():
        storage.write(key, value)
    storage.release()
    return Path(folder.name) / f"{name}.{suffix}"


def rectify(frame, files, **properties):
    """Returns the frame and the caps."""
    names = dict(zip(("calibration_location", "second_calibration_location"), files, strict=False))
    (out,), caps = run("cudarectify", [frame], **names, **properties)
    return out, caps


def maps_of(files, size=(WIDTH, HEIGHT), views=2, **properties):
    """Each view's source x and y, read off ramps; NaN outside. Also the caps."""
    maps = []
    for ramp in np.mgrid[: size[1], : size[0]][::-1]:
        out, caps = rectify(np.tile(ramp * 32 + 1, views).astype("u2"), files, **properties)
        maps.append(np.where(out > 0, (out - 1.0) / 32, np.nan))
    return np.split(np.dstack(maps), views, axis=1), caps


def listed(values):
    return str(np.ravel(values).tolist())


def pose(rotation, shift):
    return np.vstack([np.c_[rotation, shift], [0, 0, 0, 1]])


def camera_lines(i, terms, key, indent=""):
    k = MATRICES[i]
    lines = [
        f"intrinsics: {listed([k[0, 0], k[1, 1], k[0, 2], k[1, 2]])}",
        f"distortion_model: {'equidistant' if len(terms) == 4 else 'radtan'}",
        f"{key}: {listed(terms[:4])}",
        f"resolution: [{WIDTH}, {HEIGHT}]",
    ]
    return "".join(f"{indent}{line}\n" for line in lines)


def kalibr(terms=PLAIN):
    cameras = [camera_lines(i, terms, "distortion_coeffs", "  ") for i in (0, 1)]
    return f"cam0:\n{cameras[0]}cam1:\n{cameras[1]}  T_cn_cnm1: {pose(ROTATION, SHIFT).tolist()}\n"


def section(name, **values):
    return f"[{name}]\n" + "".join(f"{key}={value}\n" for key, value in values.items())


def zed(terms, true_terms=None):
    """Two parallel cameras of 672x376."""
    text = section("STEREO", Baseline=120, CV_VGA=0, RX_VGA=0, RZ_VGA=0)
    for side in "LEFT", "RIGHT":
        text += section(f"{side}_CAM_VGA", fx=350, fy=350, cx=336, cy=188, **terms)
        text += section(f"{side}_DISTO", **true_terms) if true_terms else ""
    return text


def opencv_xml():
    lenses = {"M1": MATRICES[0], "M2": MATRICES[1], "D1": PLAIN, "D2": PLAIN}
    return by_opencv("both", "xml", **lenses, R=ROTATION, T=SHIFT).read_text()


def stereo_rectify(terms, **options):
    size = (WIDTH, HEIGHT)
    return cv2.stereoRectify(
        MATRICES[0], terms, MATRICES[1], terms, size, ROTATION, SHIFT, **options
    )


class Geometry(unittest.TestCase):
    def assert_maps(self, maps, terms, rotations, projections):
        model = cv2.fisheye if terms is FISHEYE else cv2
        for ours, k, r, p in zip(maps, MATRICES, rotations, projections, strict=False):
            theirs = np.dstack(
                model.initUndistortRectifyMap(k, terms, r, p, (WIDTH, HEIGHT), cv2.CV_32FC1)
            )
            inside = ((theirs >= 0) & (theirs <= (WIDTH - 1, HEIGHT - 1))).all(axis=2)
            self.assertGreater(inside.mean(), 0.5)
            self.assertLess(np.abs(ours - theirs)[inside].max(), 0.05)

    def test_a_files_own_rectification_gives_opencvs_maps(self):
        r1, r2, p1, p2 = stereo_rectify(PLAIN, flags=0, alpha=0.5)[:4]
        for terms, suffix in itertools.product((PLAIN, FULL, FISHEYE), ("yml", "xml")):
            lenses = {"M1": MATRICES[0], "M2": MATRICES[1], "D1": terms, "D2": terms}
            files = (
                by_opencv("extrinsics", suffix, R=ROTATION, T=SHIFT, R1=r1, R2=r2, P1=p1, P2=p2),
                by_opencv("intrinsics", suffix, **lenses, fisheye_model=int(terms is FISHEYE)),
            )
            maps, caps = maps_of(files)
            self.assert_maps(maps, terms, (r1, r2), (p1, p2))
            self.assertAlmostEqual(caps["disparity-offset"], p2[0, 2] - p1[0, 2])
            self.assertNotIn("baseline", caps)

    def test_each_kind_of_file_gives_opencvs_rectification(self):
        terms = np.r_[PLAIN[:4], 0]
        r1, r2, p1, p2 = stereo_rectify(terms, alpha=0)[:4]
        body = pose(cv2.Rodrigues(np.array([1.0, 2, 0.5]))[0], [1, 2, 3])
        places = (body, body @ np.linalg.inv(pose(ROTATION, SHIFT)))
        euroc = [
            camera_lines(i, PLAIN, "distortion_coefficients")
            + f"T_BS: {{data: {listed(places[i])}}}"
            for i in (0, 1)
        ]
        ros = [
            f"camera_matrix: {{data: {listed(k)}}}\ndistortion_coefficients: {listed(terms)}\n"
            f"rectification_matrix: {listed(r)}\nprojection_matrix: {listed(p)}\n"
            for k, r, p in zip(MATRICES, (r1, r2), (p1, p2), strict=True)
        ]
        for texts in ([kalibr()], euroc, ros):
            maps, caps = maps_of([saved(text, str(i)) for i, text in enumerate(texts)], crop=1)
            focal, x, y = (caps[key] for key in ("focal-length", "center-x", "center-y"))
            self.assertAlmostEqual(caps["baseline"], 1000 * np.linalg.norm(SHIFT), 3)
            self.assertAlmostEqual(focal / p1[0, 0], 1, delta=0.01)
            self.assertFalse(np.isnan(maps).any())
            self.assert_maps(
                maps, terms, (r1, r2), [np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])] * 2
            )

    def test_a_zeds_true_lens_is_used(self):
        rational = np.array([-1.2, 2.4, 0.001, 0, 0.09, -1.11, 2.26, 0.25])
        names = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
        near = {"k1": -0.06, "k2": 0.02, "p1": 0, "p2": 0, "k3": 0}
        k = np.array([[350, 0, 336], [0, 350, 188], [0, 0, 1.0]])
        for text, model, terms in (
            (zed({f"k{i + 1}": term for i, term in enumerate(FISHEYE)}), cv2.fisheye, FISHEYE),
            (zed(near, dict(zip(names, rational, strict=True))), cv2, rational),
            (zed(near, dict.fromkeys(names, 0)), cv2, np.array(list(near.values()))),
        ):
            file = saved(text)
            camera = cf.camera(file, size=(672, 376))
            theirs = model.initUndistortRectifyMap(
                k, terms, np.eye(3), camera.K, (672, 376), cv2.CV_32FC1
            )
            for ours in maps_of([file], size=(672, 376))[0]:
                self.assertLess(np.abs(ours - np.dstack(theirs))[1:-1, 1:-1].max(), 0.06)

    def test_a_first_camera_on_the_right_is_told_and_can_be_swapped(self):
        views = np.random.default_rng(SEED).integers(0, 256, (2, HEIGHT, WIDTH), np.uint8)
        expected = cf.rectify(*views, calibration_location=saved(opencv_xml()))
        lenses = {"M2": MATRICES[0], "M1": MATRICES[1], "D1": PLAIN, "D2": PLAIN}
        file = by_opencv("swapped", **lenses, R=ROTATION.T, T=-ROTATION.T @ SHIFT)
        with self.assertWarnsRegex(UserWarning, "cameras=1,0"):
            cf.rectify(*views, calibration_location=file)
        with warnings.catch_warnings(action="error"):
            swapped = cf.rectify(*views, calibration_location=file, cameras="1,0")
        np.testing.assert_allclose(swapped, expected, atol=1)

    def test_a_crop_of_0_shows_every_source_pixel(self):
        for terms in (PLAIN, FISHEYE):
            for view in maps_of([saved(kalibr(terms))], crop=0)[0]:
                for corner in ((0, 0), (WIDTH - 1, 0), (0, HEIGHT - 1), (WIDTH - 1, HEIGHT - 1)):
                    self.assertLess(np.nanmin(np.abs(view - corner).max(axis=2)), 2)

    def test_another_size_is_scaled_and_one_camera_is_undistorted(self):
        whole = maps_of([saved(kalibr())])[1]
        half = maps_of([saved(kalibr())], size=(WIDTH // 2, HEIGHT // 2))[1]
        self.assertAlmostEqual(half["focal-length"] / whole["focal-length"], 0.5, delta=0.002)
        file = by_opencv("single", camera_matrix=MATRICES[0], distortion_coefficients=PLAIN)
        maps, caps = maps_of([file], views=1)
        focal, x, y = (caps[key] for key in ("focal-length", "center-x", "center-y"))
        self.assert_maps(
            maps, PLAIN, [np.eye(3)], [np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])]
        )


def variants(text):
    quoted = re.sub(r"(?<=[ =\[,])(-?\d[\d.e+-]*)(?=[\s,\]])", r'"\1"', text)
    comment = "; caf\xe9\n" if text.startswith("[") else "# caf\xe9\n"
    return (
        text.replace("\r\n", "\n").replace("\n", " \r\n"),
        "\ufeff" + text,
        text.encode("utf-16"),
        (comment + text + "\n" + comment).encode("latin-1"),
        quoted,
    )


class Files(unittest.TestCase):
    frame = np.zeros((HEIGHT, 2 * WIDTH), "u1")

    def test_a_file_is_read_however_it_was_saved(self):
        zed = "".join(
            f"[{side}_CAM_HD]\nfx=700\nfy=700\ncx=640\ncy=360\nk1=-0.1\nk2=0.01\n"
            for side in ("LEFT", "RIGHT")
        )
        zed += "[STEREO]\nBaseline=120\nCV_HD=0.01\nRX_HD=0\nRZ_HD=0\n"
        for text, frame in ((kalibr(), self.frame), (zed, self.frame[:360])):
            expected = rectify(frame, [saved(text)])[1]
            for variant in variants(text):
                self.assertTrue(rectify(frame, [saved(variant)])[1] == expected, variant)

    def test_a_wrong_file_is_named_with_its_fault(self):
        matrix = f"K: {listed(MATRICES[0])}\n"
        faults = {
            "": "empty",
            b"\x89PNG\0\0": "not text",
            opencv_xml()[:-30]: "cut short or is no XML",
            opencv_xml().replace("430.", "430,0"): '"430,0", which is no number',
            "<a>" * 100_000: "too many",
            kalibr().replace(
                "-0.28, 0.07", "-0,28, 0,07"
            ): "6 numbers, but radtan has 4 or 5.*comma",
            f"{matrix}D: {{rows: 1, cols: 5, data: [-0,28, 0.07, 0, 0, 0]}}": "say 5.*comma",
            f"{matrix}D: [-0,28, 0,07, 0, 0]": "tangential.*comma",
            "Dear diary": "camera matrix is missing",
            "a: " + "[" * 3_000_000: "too many",
            "#" * 5_000_000: "too large",
            kalibr()[:-30]: "cut short",
            kalibr().split("  T_cn")[0]: "cam1/T_cn_cnm1 is missing",
            kalibr().replace("430.0", "wide"): '"wide", which is no number',
            kalibr().replace("radtan", "fov"): '"fov"',
            kalibr().replace("480]", "400]"): "640x400, but .* is 640x480",
            f"M1: {listed(MATRICES[0])}\nD1: [0, 0, 0, 0]": "M2 is missing",
        }
        for text, words in faults.items():
            with self.assertRaisesRegex(SystemExit, words):
                rectify(self.frame, [saved(text)])
        with self.assertRaisesRegex(SystemExit, "/dev/zero.*not a plain file"):
            rectify(self.frame, ["/dev/zero"])
        with self.assertRaisesRegex(SystemExit, "cam2/"):
            rectify(self.frame, [saved(kalibr())], cameras="1,2")

    def test_a_damaged_file_is_read_or_refused(self):
        chance = np.random.default_rng(5 + SEED)
        lens = {"k1": -0.1, "k2": 0.01, "k3": 0, "k4": 0}
        refused = 0
        for text in [opencv_xml(), kalibr(), zed(lens, lens)] * 300:
            words = re.findall(r"[\w.]+|.", text, re.DOTALL)
            for place in chance.integers(len(words), size=chance.integers(1, 4)):
                words[place] = chance.choice([*words[place - 9 : place], "", "1e308", "<_>", ","])
            try:
                camera = cf.camera(
                    saved("".join(words)), size=(672, 376) if text[0] == "[" else (WIDTH, HEIGHT)
                )
                self.assertTrue(np.isfinite(camera.K).all())
            except (ValueError, OSError):
                refused += 1
        self.assertTrue(200 < refused < 850, refused)


@unittest.skipUnless(DATA.is_dir(), "needs CUDAFILTERS_DATA")
class RealCameras(unittest.TestCase):
    def pair(self, *names):
        return np.hstack([cv2.imread(str(DATA / name), cv2.IMREAD_GRAYSCALE) for name in names])

    def corners(self, view):
        rough = cv2.findChessboardCorners(view, (9, 6))[1]
        return cv2.cornerSubPix(view, rough, (5, 5), (-1, -1), (cv2.TERM_CRITERIA_COUNT, 30, 0))

    def test_every_set_gives_its_baseline(self):
        for pattern, size, baseline in (
            ("euroc/*.yaml", (752, 480), 110.08),
            ("euroc-style-fisheye/*.yaml", (752, 480), 120.32),
            ("kalibr-euroc/*", (752, 480), 110.08),
            ("kalibr-radtan-5cams/*", (1024, 768), 119.23),
            ("kalibr-tumvi/*", (512, 512), 101.09),
            ("opencv-k1k2/*s.yml", (1280, 960), 0),
            ("opencv-k1k2/*zero*", (1280, 960), 0),
            ("opencv-samples/*.yml", (640, 480), 0),
            ("ros-elp/*", (1280, 960), 59.72),
            ("zed-1010/*", (672, 376), 120),
        ):
            files, frame = sorted(DATA.glob(pattern)), np.full((size[1], 2 * size[0]), 9, "u1")
            out, caps = rectify(frame, files, crop=1)
            self.assertEqual((out.min(), round(caps.get("baseline", 0), 2)), (9, baseline), pattern)
            for texts in zip(*(variants(file.read_text()) for file in files), strict=True):
                copies = [saved(text, str(i)) for i, text in enumerate(texts)]
                self.assertTrue(rectify(frame, copies, crop=1)[1] == caps, pattern)

    def test_a_chessboards_corners_share_their_rows(self):
        for i in range(1, 5):
            frame = self.pair(f"opencv-samples/left0{i}.jpg", f"opencv-samples/right0{i}.jpg")
            views = np.hsplit(rectify(frame, sorted(DATA.glob("opencv-samples/*.yml")))[0], 2)
            left, right = (self.corners(view.copy()) for view in views)
            self.assertLess(np.abs(left - right)[..., 1].mean(), 0.3)

    def test_a_raw_pair_is_matched(self):
        frame = rectify(
            self.pair("euroc/left0.png", "euroc/right0.png"), sorted(DATA.glob("euroc/*.yaml"))
        )[0]
        (disparity,), _ = run("cudastereo", [frame], fill_holes=False)
        self.assertGreater(np.mean(disparity > 0), 0.8)


if __name__ == "__main__":
    main()
