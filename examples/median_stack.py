"""Takes a passer-by out of a stack of frames, by the median in space and time."""

import cudafilters as cf
import numpy as np

stack = np.zeros((15, 90, 160), np.uint16)
for t, frame in enumerate(stack):
    frame[30:70, 10 * t : 10 * t + 8] = 50000

empty = cf.median(stack, layout="THW", radius=1, frames=9, lookahead=4)

print(f"{np.count_nonzero(stack)} bright pixels before, {np.count_nonzero(empty)} after")
