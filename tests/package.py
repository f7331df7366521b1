#!/usr/bin/python3
"""The Python package. Where there is a GPU, it runs there, and with PyTorch and CuPy too."""

import importlib
import inspect
import itertools
import os
import pickle
import subprocess
import sys
import tempfile
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scripted import ROOT, SEED, main, resident_kb

# isort: split
import cudafilters as cf
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

TYPES = (np.uint8, np.uint16, np.float32)
RIG = ROOT / "pipelines" / "rig.yaml"
SHIFT = 7
chance = np.random.default_rng(18 + SEED)


def noise(shape, kind=np.uint8):
    top = 1 if kind == np.float32 else np.iinfo(kind).max
    return (chance.random(shape) * top).astype(kind)


def views(kind=np.uint8):
    wall = noise((48, 96 + SHIFT), kind)
    return wall[:, :96], wall[:, SHIFT:]


def through_element(element, clip, form):
    count, height, width = clip.shape[:3]
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "in").write_bytes(clip.tobytes())
        caps = f"video/x-raw,format={form},width={width},height={height},framerate=25/1"
        source = f"filesrc location=in blocksize={clip[0].nbytes} ! {caps}"
        words = f"gst-launch-1.0 -q {source} ! {element} ! filesink location=out".split()
        subprocess.run(words, cwd=folder, check=True, capture_output=True)
        return (Path(folder) / "out").read_bytes()


def on_gpu(name):
    """The module, if it can use a GPU."""
    try:
        module = importlib.import_module(name)
        if (
            name == "jax"
            and module.default_backend() != "gpu"
            or name != "jax"
            and not module.cuda.is_available()
        ):
            raise ImportError
    except ImportError:
        raise unittest.SkipTest(f"no {name} on a GPU") from None
    return module


class AgainstSciPy(unittest.TestCase):
    def test_box_and_gaussian(self):
        for kind in TYPES:
            top = 1 if kind == np.float32 else np.iinfo(kind).max
            rounding = 1e-5 if kind == np.float32 else 0.5
            for channels in (1, 2, 3, 5):
                image = noise((37, 53, channels), kind)
                for radius in (1, 9, 40):
                    side = 2 * radius + 1
                    exact = ndimage.uniform_filter(image / 1.0, (side, side, 1), mode="nearest")
                    assert_allclose(cf.blur(image, radius=radius), exact, 0, rounding)
                for sigma in (0.8, 3, 12):
                    exact = ndimage.gaussian_filter(image / 1.0, (sigma, sigma, 0), mode="nearest")
                    assert_allclose(cf.blur(image, sigma=sigma), exact, 0, rounding + top / 1000)

    def test_median_in_space_and_time(self):
        for kind in TYPES:
            clip = noise((5, 21, 34, 3), kind)
            for radius in (0, 1, 2, 5):
                side = 2 * radius + 1
                exact = ndimage.median_filter(clip, (1, side, side, 1), mode="nearest")
                assert_array_equal(cf.median(clip, layout="NHWC", radius=radius), exact)
                exact = ndimage.median_filter(clip, (3, side, side, 1), mode="nearest")
                actual = cf.median(clip, layout="THWC", radius=radius, lookahead=1)
                assert_array_equal(actual[1:-1], exact[1:-1])


class AgainstElements(unittest.TestCase):
    def test_every_function_gives_its_elements_samples(self):
        cases = [
            (cf.blur, "cudablur sigma=2.5"),
            (cf.median, "cudamedian3d frames=3 lookahead=1"),
            (cf.nlm, "cudanlm search-radius=3"),
            (cf.denoise, "cudadenoise lookahead=2"),
            (cf.flare, "cudaflare threshold=0.3 kernel=star"),
            (cf.redact, "cudaredact zones=5,5,20,9 method=pixelate"),
        ]
        for form, channels, kind in ("RGB", 3, np.uint8), ("RGBA64_LE", 4, np.uint16):
            clip = noise((4, 40, 64, channels), kind)
            for function, element in cases:
                pairs = (word.replace("-", "_").split("=") for word in element.split()[1:])
                given = {k: float(v) if v.replace(".", "").isdigit() else v for k, v in pairs}
                expected = through_element(element, clip, form)
                self.assertEqual(
                    function(clip, layout="THWC", **given).tobytes(), expected, element
                )
                stream = cf.Filter(function.__name__, **given)
                fed = [stream(frame) for frame in clip] + stream.flush()
                self.assertEqual(b"".join(f.tobytes() for f in fed if f is not None), expected)

    def test_the_stereo_functions_give_their_elements_samples(self):
        left, right = views()
        pair = np.hstack([left, right])[None]
        codes = np.frombuffer(
            through_element("cudastereo disparities=16 fill-holes=false", pair, "GRAY8"), "<u2"
        ).reshape(left.shape)
        disparity = cf.stereo(left, right, disparities=16, fill_holes=False)
        assert_array_equal(np.isnan(disparity), codes == 0)
        assert_allclose(np.nan_to_num(disparity), codes / 256, 0, 1 / 256)

        volume = cf.cost_volume(left, right, cost="census", disparities=12)
        self.assertEqual((volume.shape, volume.dtype), ((12, *left.shape), np.uint8))
        self.assertEqual(
            volume.tobytes(),
            through_element("cudastereocost cost=census disparities=12", pair, "GRAY8"),
        )

        left, right = noise((54, 96)), noise((54, 96))
        both = np.hstack(cf.rectify(left, right, calibration_location=RIG))
        element = f"cudarectify calibration-location={RIG}"
        self.assertEqual(
            both.tobytes(), through_element(element, np.hstack([left, right])[None], "GRAY8")
        )


class Arrays(unittest.TestCase):
    def test_any_view_gives_what_its_copy_gives(self):
        for kind in TYPES:
            whole = noise((40, 60, 4), kind)
            frozen = np.frombuffer(whole.tobytes(), kind).reshape(whole.shape)
            unaligned = np.frombuffer(b"x" + whole.tobytes(), kind, offset=1).reshape(whole.shape)
            for view in (
                whole[::-1, ::-2, 2::-1],
                whole[3:, 5:9],
                whole.transpose(1, 0, 2),
                whole[..., 1],
                whole[:1, :1],
                np.broadcast_to(whole[0], whole.shape),
                frozen,
                unaligned,
                whole.astype(whole.dtype.newbyteorder(">")),
            ):
                for function in cf.blur, cf.median, cf.flare:
                    assert_array_equal(function(view), function(np.array(view, kind, order="C")))

    def test_layouts_only_move_the_axes(self):
        for kind in TYPES:
            for channels in (1, 3, 4):
                batch = noise((2, 5, 24, 32, channels), kind)
                for function in cf.blur, cf.median, cf.nlm, cf.flare:
                    each = np.array([function(clip, layout="THWC") for clip in batch])
                    planar = np.ascontiguousarray(batch.transpose(0, 1, 4, 2, 3))
                    assert_array_equal(
                        function(planar, layout="NTCHW"), each.transpose(0, 1, 4, 2, 3)
                    )
                    alone = np.array([function(image) for image in batch[0]])
                    assert_array_equal(
                        function(planar[0], layout="NCHW"), alone.transpose(0, 3, 1, 2)
                    )

    def test_stereo_takes_any_type_and_batches(self):
        for kind in TYPES:
            left, right = (np.stack([np.dstack([view] * 3)] * 2) for view in views(kind))
            for first in (0, 3):
                disparity = cf.stereo(
                    left, right, layout="NHWC", disparities=16, min_disparity=first
                )
                self.assertEqual((disparity.shape, disparity.dtype), ((2, 48, 96), np.float32))
                self.assertAlmostEqual(np.nanmedian(disparity), SHIFT, delta=0.05)
        depth = cf.stereo(*views(), disparities=16, output="depth", focal_length=700, baseline=60)
        self.assertAlmostEqual(np.nanmedian(depth), 700 * 60 / SHIFT, delta=30)
        self.assertEqual(cf.stereo(*views(), output="color").shape, (48, 96, 4))

    def test_an_array_that_only_has_dlpack(self):
        class Foreign:
            def __init__(self, array):
                self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

            def __dlpack__(self):
                """Kinds are told by their class."""

        image = noise((20, 30, 3), np.float32)[:, ::2]
        image.flags.writeable = np.lib.NumpyVersion(np.__version__) < "2.1.0"  # DLPack 1.0
        assert_array_equal(cf.blur(Foreign(image)), cf.blur(image))

    def test_boxes_are_hidden_for_that_call_alone(self):
        white, expected = np.full((2, 30, 40), 255, np.uint8)
        expected[6:16, 4:12] = 0
        assert_array_equal(cf.redact(white, np.array([[4, 6, 8, 10]]), margin=0), expected)
        assert_array_equal(cf.redact(white, margin=0), white)

    def test_a_refused_box_spoils_no_later_call_and_labels_drop_none(self):
        white = np.full((30, 40), 255, np.uint8)
        for refused in [[1, 2, 3]], [[np.nan, 0, 4, 4]]:
            self.assertRaises(ValueError, cf.redact, white, refused)
            assert_array_equal(cf.redact(white), white)
        self.assertEqual(cf.redact(white, [[0, 0, 1e18, 1e18]], labels="face").max(), 0)

    def test_a_file_that_has_changed_is_read_again(self):
        white = np.full((4, 8), 255, np.uint8)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "boxes.txt")
            for column in range(3):
                path.write_text(f"1,1,{column + 1},1,1,4")
                out = cf.redact(white, detections_location=path, margin=0)
                assert_array_equal(np.flatnonzero(out[0] == 0), [column])

    def test_a_parameter_that_is_left_out_is_back_at_its_default(self):
        image = noise((20, 20))
        first = cf.blur(image)
        self.assertFalse(np.array_equal(cf.blur(image, sigma=4), first))
        assert_array_equal(cf.blur(image), first)
        self.assertIn("sigma=-1.0: Standard deviation", cf.blur.__doc__)

    def test_a_filter_tells_its_readings_and_starts_afresh(self):
        stream = cf.Filter("denoise", lookahead=1)
        frame = chance.normal(128, 10, (96, 96)).astype(np.uint8)
        for _ in range(2):
            self.assertIsNone(stream(frame))
            self.assertEqual(stream(frame[::-1]).shape, frame.shape)
            self.assertRaisesRegex(ValueError, "End the clip", stream, frame[:50])
            self.assertEqual([f.shape for f in stream.flush()], [frame.shape])
            self.assertAlmostEqual(stream.reading("luma"), 10, delta=1.5)
        self.assertRaisesRegex(ValueError, "no reading .grain.*luma", stream.reading, "grain")

    def test_mistakes_are_named_with_what_is_allowed(self):
        gray = noise((8, 8))
        for error, words, call in (
            (
                TypeError,
                "uint8, uint16 or float32, not float64",
                lambda: cf.median(gray / 2, threshold=9),
            ),
            (TypeError, "DLPack, not a list", lambda: cf.blur([[1]])),
            (ValueError, r"\(H, W\).*\(8,\)", lambda: cf.blur(gray[0])),
            (ValueError, "layout.*'NHW'", lambda: cf.blur(gray, layout="NHW")),
            (ValueError, "1, 3 or 4 channels, not the 8", lambda: cf.nlm(noise((3, 8, 8)))),
            (ValueError, "1 to 16384.*8x0", lambda: cf.blur(gray[:0])),
            (ValueError, "1 to 16384.*1x20000", lambda: cf.blur(noise((20000, 1)))),
            (TypeError, "'size'.*radius, sigma, border", lambda: cf.blur(gray, size=3)),
            (ValueError, "radius.*0 to 1024, not 2000", lambda: cf.blur(gray, radius=2000)),
            (TypeError, "sigma takes a number", lambda: cf.blur(gray, sigma="3")),
            (ValueError, "replicate, copy, black", lambda: cf.blur(gray, border="wrap")),
            (ValueError, "'auto', 'cuda', 'cpu'", lambda: cf.blur(gray, backend="gpu")),
            (ValueError, r"\(8, 8\).*\(8, 7\)", lambda: cf.stereo(gray, gray[:, 1:])),
            (ValueError, "4 or 8", lambda: cf.stereo(gray, gray, paths=5)),
            (ValueError, "x, y, width", lambda: cf.redact(gray, [1, 2, 3, 4])),
            (OSError, "nowhere.png", lambda: cf.flare(gray, psf_location="nowhere.png")),
            (ValueError, "blur, median", lambda: cf.Filter("sharpen")),
            (ValueError, "frames.*1 to 255", lambda: cf.Filter("median", frames=0)),
        ):
            self.assertRaisesRegex(error, words, call)


def wall_views(shape=(96, 160)):
    wall = ndimage.gaussian_filter(chance.random((shape[0], shape[1] + SHIFT)), 1).astype("f4")
    wall = (wall - wall.min()) / np.ptp(wall)
    return wall[:, : shape[1]], wall[:, SHIFT:]


class Conveniences(unittest.TestCase):
    def test_out_takes_the_result_even_if_it_is_the_input_or_has_gaps(self):
        image = noise((20, 30, 3))
        expected = cf.median(image, radius=2)
        for out in np.empty_like(image), np.empty((20, 60, 3), "u1")[:, ::2], image:
            self.assertIs(cf.median(image, radius=2, out=out), out)
            assert_array_equal(out, expected)
        self.assertRaisesRegex(ValueError, "uint8 of shape", cf.blur, image, out=image[1:])

    def test_other_types(self):
        scan = chance.integers(-1024, 3000, (20, 30, 2))
        for kind in "i2", "i4", "f2", "f8":
            array = scan.astype(kind)
            exact = ndimage.median_filter(array.astype("f8"), (5, 5, 1), mode="nearest")
            assert_array_equal(cf.median(array, radius=2), exact.astype(kind), strict=True)
        picture = chance.random((40, 40))
        for call in lambda a: cf.blur(a, sigma=2), cf.blur, lambda a: cf.nlm(a, noise=20):
            self.assertEqual(call(picture).dtype, np.float64)
            assert_allclose(call(picture), call(picture.astype("f4")), atol=2e-3)

    def test_likely_mistakes_are_warned_of(self):
        for kind in "f4", "f8":
            self.assertWarnsRegex(UserWarning, "layout='CHW'", cf.blur, np.ones((3, 9, 9), kind))
        self.assertWarnsRegex(UserWarning, "sigma=-0.5", cf.blur, noise((9, 9)), sigma=-0.5)

    def test_numpys_truth_values(self):
        self.assertEqual(cf.redact(np.ones((4, 4), "u1"), invert=np.True_).max(), 0)

    def test_a_filter_is_pickled_before_its_first_frame(self):
        frame, stream = noise((9, 9)), cf.Filter("blur", radius=3, layout="WH")
        assert_array_equal(pickle.loads(pickle.dumps(stream))(frame), stream(frame))
        self.assertRaisesRegex(TypeError, "first frame", pickle.dumps, stream)

    def test_signatures_are_those_of_the_table(self):
        written = subprocess.check_output(
            [sys.executable, ROOT / "python/parameters.py"], text=True
        )
        self.assertEqual(written, (ROOT / "python/cudafilters/_parameters.py").read_text())
        self.assertEqual(inspect.signature(cf.blur).parameters["radius"].default, 1)
        for name in set(cf.__all__) - {"Camera", "release_memory"}:
            self.assertIn(">>> ", getattr(cf, name).__doc__)
        self.assertIn(f"({cf.__version__}", (ROOT / "debian" / "changelog").read_text()[:60])


class Metres(unittest.TestCase):
    camera = cf.Camera((160, 96), 200, 190, 70, 50, 1, 80)

    def test_a_calibration_gives_the_camera_of_the_rectified_views(self):
        camera = cf.camera(RIG, size=(320, 180), baseline=75)
        twice = cf.camera(RIG, size=(640, 360))
        assert_allclose(twice.K[0, 0], 2 * camera.K[0, 0], rtol=0.01)
        self.assertEqual(camera.baseline, 75)
        with self.assertRaisesRegex(ValueError, "aspect ratio"):
            cf.camera(RIG, size=(320, 320))

    def test_points_are_where_q_puts_the_disparity(self):
        left, right = wall_views()
        options = {"disparities": 16, "camera": self.camera, "fill_holes": False}
        disparity = cf.stereo(left, right, **options)
        y, x = np.indices(left.shape)
        homogeneous = np.dstack([x, y, disparity, np.ones_like(x)]) @ self.camera.Q.T
        points = cf.stereo(left, right, output="points", **options)
        self.assertEqual((points.dtype, np.isnan(points[:, 0]).all()), (np.float32, True))
        assert_allclose(points, homogeneous[..., :3] / homogeneous[..., 3:], atol=1e-5)
        assert_allclose(points[50, 90], (0.2, 0, 200 * 0.08 / (SHIFT + 1)), atol=0.02)
        assert_array_equal(cf.stereo(left, right, output="depth", **options), points[..., 2])
        assert_array_equal(cf.Filter("stereo", output="points", **options)(left, right), points)

    def test_what_metres_lack_is_named(self):
        for camera, words in (
            (None, "needs camera="),
            (self.camera._replace(baseline=None), "baseline="),
            (self.camera._replace(size=(80, 48)), "size of .80, 48."),
        ):
            with self.assertRaisesRegex(ValueError, words):
                cf.stereo(*wall_views(), camera=camera, output="points")

    def test_swapped_views_and_large_floats_are_warned_of(self):
        left, right = wall_views((200, 320))
        with self.assertWarnsRegex(UserWarning, "swapped") as caught:
            cf.stereo(right, left, disparities=16)
        self.assertEqual(caught.filename, __file__)
        for function in cf.stereo, cf.cost_volume:
            with self.assertWarnsRegex(UserWarning, "outside 0 to 1"):
                function(255 * left, 255 * right, disparities=16)
            with warnings.catch_warnings(action="error"):
                function(left, right, disparities=16)


class Load(unittest.TestCase):
    def test_many_calls_leave_memory_flat_and_results_equal(self):
        image = noise((4, 16))
        expected = cf.blur(image)
        before = resident_kb()
        for _ in range(100_000):
            result = cf.blur(image)
        assert_array_equal(result, expected)
        self.assertLess(resident_kb() - before, 1024)

    def test_eight_threads_get_equal_results(self):
        images = noise((8, 40, 50, 3))
        expected = [cf.median(cf.blur(image, sigma=2)) for image in images]

        def work(i):
            return all(
                np.array_equal(cf.median(cf.blur(images[i], sigma=2)), expected[i])
                for _ in range(40)
            )

        sizes = []
        for _ in range(12):
            with ThreadPoolExecutor(8) as pool:
                self.assertTrue(all(pool.map(work, range(8))))
            sizes.append(resident_kb())
        self.assertLess(sizes[-1] - sizes[5], 4096)


class OnTheGpu(unittest.TestCase):
    def test_torch_on_a_side_stream_behind_a_slow_producer(self):
        torch = on_gpu("torch")
        for kind in np.uint8, np.float32:
            batch = noise((2, 3, 50, 70), kind)
            source = torch.from_numpy(batch).cuda()
            for function in cf.blur, cf.median, cf.nlm, cf.flare:
                late = torch.zeros_like(source)
                with torch.cuda.stream(torch.cuda.Stream()):
                    function(late, layout="NCHW")
                    torch.cuda.synchronize()
                    torch.cuda._sleep(200_000_000)
                    result = function(late.copy_(source), layout="NCHW")
                    self.assertFalse(torch.cuda.current_stream().query(), "the call waited")
                    self.assertEqual((type(result), result.device), (torch.Tensor, source.device))
                    assert_array_equal(result.cpu().numpy(), function(batch, layout="NCHW"))
        self.assertRaisesRegex(ValueError, "cannot reach", cf.blur, source[0, 0], backend="cpu")
        self.assertRaisesRegex(TypeError, "not int16", cf.nlm, source[0, 0].short())
        self.assertEqual(cf.blur(source[0, 0].half()).dtype, torch.float16)
        self.assertIsInstance(cf.blur(source[0, 0].cpu()), torch.Tensor)

    def test_cupy_on_a_side_stream_behind_a_slow_producer(self):
        cupy = on_gpu("cupy")
        stall = cupy.RawKernel(
            'extern "C" __global__ void stall() {'
            " for (int i = 0; i < 200; i++) __nanosleep(1000000); }",
            "stall",
        )
        for kind in TYPES:
            pair = np.stack(views(kind))
            source, late = cupy.asarray(pair), cupy.zeros(pair.shape, kind)

            def calls(both):
                return (
                    cf.stereo(*both, disparities=16),
                    cf.median(both[0, ::-1, ::-2], radius=3),
                    cf.cost_volume(*both),
                )

            with cupy.cuda.Stream(non_blocking=True) as stream:
                cupy.cuda.Device().synchronize()
                calls(late)
                stall((1,), (1,), ())
                late[...] = source
                results = calls(late)
                self.assertFalse(stream.done, "a call waited")
                for result, expected in zip(results, calls(pair), strict=True):
                    assert_array_equal(result.get(), expected)

    def test_a_replayed_graph_of_each_filter_equals_the_plain_call(self):
        torch = on_gpu("torch")
        boxes = [(3 * i, i, 9, 7) for i in range(70)]
        calls = {
            "box": lambda x: cf.blur(x[0], radius=2),
            "two blurs": lambda x: cf.blur(x[0], sigma=20) // 2 + cf.blur(x[0], sigma=12) // 2,
            "median": lambda x: cf.median(x, layout="THW", radius=2),
            "nlm": lambda x: cf.nlm(x[0]),
            "denoise": lambda x: cf.denoise(x, layout="THW"),
            "flare": lambda x: cf.flare(x[0], kernel="star", threshold=0.3, adapt=1),
            "redact": lambda x: cf.redact(x[0], boxes, method="blur", zones="0,0,30,4,9,20"),
            "rectify": lambda x: torch.cat(cf.rectify(x[0], x[1], calibration_location=RIG)),
            "cost_volume": lambda x: cf.cost_volume(x[0], x[1], disparities=8),
            "stereo": lambda x: cf.stereo(x[0], x[1], disparities=16),
        }

        def clip(width):
            wall = noise((width * 9 // 16, width + 2 * SHIFT))
            frames = [wall[:, i * SHIFT : i * SHIFT + width] for i in range(3)]
            return torch.from_numpy(np.stack(frames)).cuda()

        # Rows of 400 bytes are used where they lie, and those of 360 are copied.
        for width, (name, call) in itertools.product((400, 360), calls.items()):
            with self.subTest(name=name, width=width):
                source, graph = clip(width), torch.cuda.CUDAGraph()
                call(source)
                with torch.cuda.graph(graph):
                    result = call(source)
                for _ in range(2):
                    expected = call(source.copy_(clip(width))).cpu().numpy()
                    cf.flare(source[0], kernel="streak")
                    cf.release_memory()
                    graph.replay()
                    assert_array_equal(result.cpu().numpy(), expected)

    def test_what_a_graph_would_get_wrong_is_refused(self):
        torch = on_gpu("torch")
        image = torch.from_numpy(noise((48, 64))).cuda()
        stream = cf.Filter("median", frames=3)
        stream(image)
        cf.flare(image, kernel="star")
        with torch.cuda.graph(torch.cuda.CUDAGraph()):
            self.assertRaisesRegex(ValueError, "window in time", stream, image)
            self.assertRaisesRegex(ValueError, "Run it once", cf.flare, image, kernel="streak")
            image + 1

    def test_points_and_warnings_on_the_gpu(self):
        torch, cupy = on_gpu("torch"), on_gpu("cupy")
        left, right = wall_views((200, 320))
        options = {"camera": Metres.camera._replace(size=(320, 200)), "output": "points"}
        expected = cf.stereo(left, right, **options)
        for upload, download in (
            (lambda a: torch.tensor(a).cuda(), lambda a: a.cpu().numpy()),
            (cupy.asarray, cupy.asnumpy),
        ):
            assert_allclose(
                download(cf.stereo(upload(left), upload(right), **options)), expected, atol=1e-5
            )
            cf.release_memory()
            with self.assertWarnsRegex(UserWarning, "swapped"):
                cf.stereo(upload(right), upload(left), disparities=16)

    def test_jax_by_dlpack(self):
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        jax = on_gpu("jax")
        image = noise((30, 40, 3), np.float32)
        for device in jax.devices()[0], jax.devices("cpu")[0]:
            result = cf.blur(jax.device_put(image, device), sigma=2)
            self.assertEqual(result.device, device)
            assert_array_equal(result, cf.blur(image, sigma=2))


class Examples(unittest.TestCase):
    def printed(self, name):
        return subprocess.check_output([sys.executable, ROOT / "examples" / name], text=True)

    def test_a_picture(self):
        before, after = (
            float(line.split()[-1]) for line in self.printed("numpy_picture.py").splitlines()
        )
        self.assertLess(after, before / 4)

    def test_a_stack(self):
        self.assertRegex(self.printed("median_stack.py"), r"^[1-9]\d+ .* before, 0 after")

    def test_a_batch(self):
        on_gpu("torch")
        self.assertIn("(8, 3, 256, 256) on cuda", self.printed("torch_batch.py"))


if __name__ == "__main__":
    main()
