"""Blurs a PyTorch batch on the GPU, on the current stream, without a copy through the host."""

import cudafilters as cf
import torch

batch = torch.rand(8, 3, 256, 256, device="cuda")

blurred = cf.blur(batch, layout="NCHW", sigma=3)

print(f"{tuple(blurred.shape)} on {blurred.device}")
print(f"The deviation went from {batch.std():.2f} to {blurred.std():.2f}.")
