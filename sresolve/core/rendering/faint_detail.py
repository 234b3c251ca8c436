"""Deep pictures hold real detail under one level, which a model that learned from rounded pixels takes for rounding."""

from __future__ import annotations

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats
from sresolve.core.imaging import resample
from sresolve.core.imaging.resample import BINOMIAL_5, CUBIC, smooth

_FAINT = 0.25  # levels of ripple, at which half of the model's detail is taken
_STRIP_ROWS = 64  # that fit in the cache


def keep_faint_detail(estimate: Floats, low: Floats, exact: Floats | None = None) -> Floats:
    """Bicubic, plus what `estimate` adds to it where the contrast is not too faint. It may reuse `estimate`.

    `exact` stands in for `low` in the first term, if the model saw only a clipped or less precise copy of it.
    """
    ripple = smooth(np.abs(low - smooth(low, BINOMIAL_5)), BINOMIAL_5)
    trust = 1 - 1 / (1 + np.square(np.square(ripple / _FAINT)))
    down, across = resample.axes((CUBIC, CUBIC), low.shape, (estimate.shape[0], estimate.shape[1]))
    result = estimate if exact is None else np.empty(estimate.shape, exact.dtype)

    def fade(span: slice) -> None:
        rows = down.source_span(span)
        plain, share = resample.apply_to_strip(np.stack([low[rows], trust[rows]]), down, across, span)
        share *= estimate[span] - plain
        np.add(
            plain if exact is None else resample.apply_to_strip(exact[rows], down, across, span),
            share,
            out=result[span],
        )

    parallel.run(fade, down.strips(_STRIP_ROWS))
    return result
