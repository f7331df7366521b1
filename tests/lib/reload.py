"""Loads the library, filters and unloads it, three times over. Prints how often that worked."""

import _ctypes
import ctypes
import struct
import sys

CPU, SIDE = 2, 64


def blur_ones(library):
    handle = ctypes.c_void_p()
    pixels = [(ctypes.c_float * SIDE**2)(*[level] * SIDE**2) for level in (1, 0)]
    images = [struct.pack("PNiiii", ctypes.addressof(p), 0, SIDE, SIDE, 1, 0) for p in pixels]
    library.cudafilters_open(ctypes.byref(handle), b"blur", CPU)
    library.cudafilters_run(handle, *images)
    refused = library.cudafilters_run(handle, None, None)
    library.cudafilters_close(handle)
    return refused and abs(pixels[1][99] - 1) < 1e-6


successes = 0
for _ in range(3):
    library = ctypes.CDLL(sys.argv[1])
    successes += blur_ones(library)
    _ctypes.dlclose(library._handle)
print(successes)
