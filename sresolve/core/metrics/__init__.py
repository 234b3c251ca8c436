"""Full-reference measures of picture quality. The reference always comes first."""

from sresolve.core.metrics.signal_to_noise import psnr
from sresolve.core.metrics.structural import ssim
from sresolve.core.metrics.visual import vsnr

__all__ = ["psnr", "ssim", "vsnr"]
