"""How a picture lost its detail: the one value that self-reduction, enlargement and back-projection share."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.imaging.jpeg import JpegDamage, compress
from sresolve.core.imaging.kernel import Kernel


@dataclass(frozen=True)
class Degradation:
    kernel: Kernel = field(default_factory=Kernel)
    noise: float = 0.0  # sigma on the 0..255 scale
    jpeg: JpegDamage | None = None

    def apply(self, plane: Floats, scale: int, rng: np.random.Generator) -> Floats:
        """The plane reduced and damaged, and rounded as an 8-bit file would be."""
        return self.damage(self.kernel.reduce(plane, scale), rng)

    def damage(self, plane: Floats, rng: np.random.Generator) -> Floats:
        if self.noise:
            plane = plane + self.noise * rng.standard_normal(plane.shape, np.float32)
        if self.jpeg:
            plane = compress(plane, self.jpeg.luma, self.jpeg.origin)
        return np.rint(plane)
