#!/usr/bin/python3
"""cudafilters.ndimage against SciPy, on the CPU and on the GPU where there is one."""

import importlib
import math
import unittest
import warnings

from scripted import SEED, main

# isort: split
import numpy as np
import scipy.ndimage
from cudafilters import ndimage
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
MODES = "reflect", "constant", "nearest", "mirror", "wrap"
BACKENDS = "cpu", "auto"
CASES = 400
chance = np.random.default_rng(31 + SEED)


def random_array(shape, kind):
    """Of the whole range, or of few values that floats cannot tell apart."""
    kind, few = np.dtype(kind), chance.integers(0, 4, shape)
    if kind.kind == "b":
        return few > 1
    if kind.kind == "f":
        values = (
            chance.normal(0, 100, shape) if chance.random() < 0.6 else 1 + few * np.finfo(kind).eps
        )
        return values.astype(kind)
    limits = np.iinfo(kind)
    if chance.random() < 0.6:
        return chance.integers(limits.min, limits.max, shape, kind, endpoint=True)
    return kind.type(limits.max) - few.astype(kind)


def random_case():
    """Some windows are longer than their axes."""
    shape = [int(chance.choice([1, 2, 3, 5, 9, 14])) for _ in range(chance.integers(1, 5))]
    if len(shape) < 4:
        shape[chance.integers(len(shape))] = int(chance.integers(1, 150))
    axes = chance.permutation(len(shape))[: chance.integers(1, 4)].tolist()
    sizes = chance.choice(
        [1, 2, 3, 3, 3, 4, 5, 5, 7, 12 if len(axes) < 3 else 3], len(axes)
    ).tolist()
    if chance.random() < 0.3:
        sizes = [sizes[0] if len(axes) > 1 else int(chance.integers(2, 300))] * len(axes)
    origins = [int(chance.integers(-(size // 2), (size + 1) // 2)) for size in sizes]
    modes = chance.choice(MODES, len(axes)).tolist()
    return random_array(shape, chance.choice(TYPES)), axes, sizes, origins, modes


def windows_of(array, axes, sizes, origins, mode, cval):
    """SciPy itself rounds 64 bits, and some of its versions misplace windows beyond the array."""
    padded = array
    for axis, size, origin in zip(axes, sizes, origins, strict=True):
        own = list(range(array.shape[axis]))
        places = np.arange(len(own) + size - 1) - size // 2 - origin
        period = {"reflect": own + own[::-1], "mirror": own + own[-2:0:-1], "wrap": own}.get(mode)
        taken = np.take(period, places, mode="wrap") if period else places
        padded = padded.take(taken, axis, mode="clip")
        if mode == "constant":
            padded.swapaxes(0, axis)[(places < 0) | (places >= len(own))] = cval
    return sliding_window_view(padded, sizes, axes).reshape(*array.shape, -1)


def spread(values, axes, count, rest):
    return [values[axes.index(axis)] if axis in axes else rest for axis in range(count)]


class AgainstSciPy(unittest.TestCase):
    def test_rank_filters_are_equal(self):
        for _ in range(CASES):
            array, axes, sizes, origins, (mode, *_) = random_case()
            count = math.prod(sizes)
            rank = int(
                chance.choice([0, count // 2, count // 2, count - 1, chance.integers(count)])
            )
            expected = np.sort(windows_of(array, axes, sizes, origins, mode, 1))[..., rank]
            what = f"{array.dtype} {array.shape} {axes} {sizes} {origins} {mode} {rank}"
            fits = all(size <= array.shape[axis] for axis, size in zip(axes, sizes, strict=True))
            if fits and array.dtype.str[1:] not in ("i8", "u8", "f2", "b1"):
                box, shifts = (
                    spread(v, axes, array.ndim, r) for v, r in ((sizes, 1), (origins, 0))
                )
                theirs = scipy.ndimage.rank_filter(array, rank, box, None, None, mode, 1, shifts)
                assert_array_equal(theirs, expected, what)
            for backend in BACKENDS:
                given = array.copy()
                output = given if chance.random() < 0.3 else None
                ours = ndimage.rank_filter(
                    given, rank, sizes, None, output, mode, 1, origins, axes=axes, backend=backend
                )
                assert_array_equal(ours, expected, f"{what} {backend}", strict=True)

    def test_linear_filters_are_within_their_tolerance(self):
        for _ in range(CASES):
            array, axes, sizes, origins, modes = random_case()
            if array.dtype.str[1:] in ("b1", "i8", "u8"):
                array = array.astype("u1")
            is_gaussian = chance.random() < 0.5
            kind = np.dtype(chance.choice([array.dtype, array.dtype, "f4", "f8"]))
            expected = array.astype("f8") if array.dtype == "f2" else array
            for axis, size, origin, mode in zip(axes, sizes, origins, modes, strict=True):
                rest = axis, *[0] * is_gaussian, "f8" if kind == "f2" else kind, mode, 3
                if is_gaussian:
                    expected = scipy.ndimage.gaussian_filter1d(expected, size / 4, *rest)
                else:
                    expected = scipy.ndimage.uniform_filter1d(expected, size, *rest, origin)
            share = 3e-3 if kind == "f2" else 1e-12 if kind == array.dtype == "f8" else 1e-5
            largest = max(abs(array.astype("f8")).max(), 3)
            tolerance = share * largest if kind.kind == "f" else len(axes)
            for backend in BACKENDS:
                given = array.copy()
                output = given if kind == array.dtype and chance.random() < 0.3 else kind
                rest = {
                    "output": output,
                    "mode": modes,
                    "cval": 3,
                    "axes": axes,
                    "backend": backend,
                }
                if is_gaussian:
                    ours = ndimage.gaussian_filter(given, np.divide(sizes, 4), **rest)
                else:
                    ours = ndimage.uniform_filter(given, sizes, origin=origins, **rest)
                what = f"{array.dtype} {array.shape} {sizes} {is_gaussian} {rest}"
                self.assertEqual(ours.dtype, kind)
                assert_allclose(ours.astype("f8"), expected, 0, tolerance, err_msg=what)

    def test_arrays_of_many_bricks(self):
        for shape, size, kind in (
            ((2100, 1100), 3, "u1"),
            ((300, 70, 20), (3, 3, 3), "i2"),
            ((20000, 64), (5, 1), "u2"),
            ((3, 1100, 2, 30), (1, 5, 1, 3), "f8"),
            ((40000,), 9, "f4"),
            ((20000,), 1200, "f8"),
        ):
            array = random_array(shape, kind)
            expected = scipy.ndimage.median_filter(array, size)
            for backend in BACKENDS:
                assert_array_equal(ndimage.median_filter(array, size, backend=backend), expected)

    def test_long_lines_in_narrow_and_wide_rows(self):
        for shape, size, kind in (
            ((5000,), 10, "f4"),
            ((9000,), 8191, "f8"),
            ((2, 1700, 3), 9, "f4"),
            ((300, 31), 41, "f8"),
            ((3, 45, 133), 17, "f4"),
        ):
            array, axis = random_array(shape, kind), max(len(shape) - 2, 0)
            for name, width in ("uniform", size), ("maximum", size), ("gaussian", size / 9):
                expected = getattr(scipy.ndimage, f"{name}_filter1d")(array, width, axis)
                for backend in BACKENDS:
                    ours = getattr(ndimage, f"{name}_filter")(
                        array, width, axes=axis, backend=backend
                    )
                    assert_allclose(ours, expected, 0, 1e-5 * abs(array).max(), err_msg=name)

    def test_percentiles_footprints_and_views(self):
        array = random_array((12, 31), "i2")
        for name, given, more in (
            ("percentile_filter", (array.T, -20, (4, 3)), {}),
            ("percentile_filter", (array[::-1, ::2], 100, 3), {"output": "f4"}),
            ("median_filter", (array.tolist(),), {"footprint": np.ones((2, 3))}),
            ("minimum_filter", (array, 4), {"mode": ["wrap", "nearest"], "origin": (1, -2)}),
            ("maximum_filter", (array.astype(">i2"), (1, 40)), {"output": "i2"}),
        ):
            ours, theirs = (
                getattr(each, name)(*given, **more) for each in (ndimage, scipy.ndimage)
            )
            assert_array_equal(ours, theirs, name, strict=True)


class OwnWays(unittest.TestCase):
    def test_nan_sorts_last_or_is_left_out(self):
        cases = ("f2", [3, 3]), ("f4", [3, 3]), ("f8", [5, 5]), ("f4", [4, 4]), ("f4", [1, 5])
        for kind, size in cases:
            array = chance.normal(0, 1, (20, 40)).astype(kind)
            array[chance.random(array.shape) < 0.3] = array[:6, :6] = np.nan
            windows = np.sort(windows_of(array, [0, 1], size, [0, 0], "constant", np.nan))
            middles = (~np.isnan(windows)).sum(-1, keepdims=True) // 2
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                means = np.nanmean(windows.astype("f8"), -1)
            for backend in BACKENDS:
                given = {"size": size, "mode": "constant", "cval": np.nan, "backend": backend}
                for rank in 0, math.prod(size) // 2, -1:
                    assert_array_equal(
                        ndimage.rank_filter(array, rank, **given), windows[..., rank]
                    )
                given["nan_policy"] = "omit"
                assert_array_equal(
                    ndimage.median_filter(array, **given),
                    np.take_along_axis(windows, middles, -1)[..., 0],
                )
                assert_allclose(
                    ndimage.uniform_filter(array, **given), means, 0, 40 * np.finfo(kind).eps
                )
                flat = ndimage.gaussian_filter(array * 0 + 5, 2, nan_policy="omit", backend=backend)
                assert_allclose(flat, 5, 0.005)

    def test_a_flat_array_of_integers_stays_flat(self):
        for kind in "u1", "i2", "u2", "i4":
            flat = np.full((9, 30), np.iinfo(kind).max - 1, kind)
            for backend in BACKENDS:
                for size in range(1, 12):
                    assert_array_equal(
                        ndimage.gaussian_filter(flat, size / 3, backend=backend), flat
                    )
                    assert_array_equal(ndimage.uniform_filter(flat, size, backend=backend), flat)

    def test_empty_arrays_and_outputs_that_overlap(self):
        for shape in (0,), (4, 0, 3), ():
            self.assertEqual(ndimage.median_filter(np.zeros(shape), 3).shape, shape)
            self.assertEqual(ndimage.gaussian_filter(np.zeros(shape), 3).shape, shape)
        line = random_array(50, "u2")
        expected = ndimage.median_filter(line[1:], 5)
        assert_array_equal(ndimage.median_filter(line[1:], 5, output=line[:-1]), expected)

    def test_what_is_left_out_or_too_large_is_refused(self):
        array = np.zeros((4, 4, 4))
        for error, words, call in (
            (NotImplementedError, "box", lambda: ndimage.median_filter(array[0], None, np.eye(2))),
            (NotImplementedError, "order", lambda: ndimage.gaussian_filter(array, 1, 1)),
            (NotImplementedError, "complex", lambda: ndimage.uniform_filter(array + 1j)),
            (NotImplementedError, "three axes", lambda: ndimage.median_filter(array[None], 3)),
            (ValueError, "262144", lambda: ndimage.median_filter(array, 65)),
            (ValueError, "8191", lambda: ndimage.gaussian_filter(array, 1e12)),
            (ValueError, "8191", lambda: ndimage.uniform_filter(array, 2**32 + 3)),
            (ValueError, "origin", lambda: ndimage.uniform_filter(array, 4, origin=2)),
            (
                ValueError,
                "floats",
                lambda: ndimage.uniform_filter(array, 3, "u1", nan_policy="omit"),
            ),
            (RuntimeError, "shape", lambda: ndimage.uniform_filter(array, 3, array[0])),
        ):
            self.assertRaisesRegex(error, words, call)

    def test_tensors_stay_where_they_are(self):
        if not importlib.util.find_spec("torch"):
            self.skipTest("no torch")
        torch = importlib.import_module("torch")
        for place in ["cpu", *["cuda"] * torch.cuda.is_available()]:
            for kind in torch.bfloat16, torch.float16, torch.int16:
                tensor = (100 * torch.randn(9, 40, 50, device=place)).to(kind).transpose(0, 1)
                plain = tensor.float().cpu().numpy()
                ours = ndimage.median_filter(tensor, 3)
                self.assertEqual((ours.dtype, ours.device), (kind, tensor.device))
                assert_array_equal(ours.float().cpu(), scipy.ndimage.median_filter(plain, 3))
                ndimage.gaussian_filter(tensor, 1, output=tensor)
                assert_allclose(tensor.float().cpu(), scipy.ndimage.gaussian_filter(plain, 1), 0, 3)


if __name__ == "__main__":
    main()
