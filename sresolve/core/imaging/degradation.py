"""How a picture lost its detail: the one value that self-reduction, enlargement and back-projection share."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from sresolve.core.arrays import Floats, Size
from sresolve.core.imaging.jpeg import JpegDamage, compress
from sresolve.core.imaging.kernel import Kernel


@dataclass(frozen=True)
class Degradation:
    kernel: Kernel = field(default_factory=Kernel)
    noise: float = 0.0  # sigma on the 0..255 scale
    jpeg: JpegDamage | None = None
    codec_error: float = 0.0  # the deviation in levels that codecs with unknown tables left; `apply` cannot add it

    def apply(self, plane: Floats, scale: int, rng: np.random.Generator) -> Floats:
        """The plane reduced and damaged, and rounded as an 8-bit file would be."""
        plane = self.kernel.reduce(plane, scale)
        if self.noise:
            plane = plane + self.noise * rng.standard_normal(plane.shape, np.float32)
        if self.jpeg:
            plane = compress(plane, self.jpeg.luma, self.jpeg.origin)
        return np.rint(plane)

    def with_origin(self, origin: Size) -> Degradation:
        """For a plane in which a JPEG block begins there."""
        return replace(self, jpeg=replace(self.jpeg, origin=origin)) if self.jpeg else self

    @property
    def origin(self) -> Size:
        return self.jpeg.origin if self.jpeg else (0, 0)
