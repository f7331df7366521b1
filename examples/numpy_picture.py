"""Denoises a NumPy picture, without being told how noisy it is."""

import cudafilters as cf
import numpy as np

y, x = np.mgrid[:240, :320]
clean = 128 + 60 * np.sin(x / 20) * np.cos(y / 30)
noisy = np.random.default_rng(1).normal(clean, 12).clip(0, 255).astype(np.uint8)

denoised = cf.denoise(noisy)

print(f"error before: {np.std(noisy - clean):.1f}")
print(f"error after: {np.std(denoised - clean):.1f}")
