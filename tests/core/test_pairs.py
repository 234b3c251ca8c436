"""Self-reduction pairs."""

import numpy as np
import pytest

from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.resample import resize
from sresolve.core.training.pairs import Original, make_pairs
from sresolve.core.training.variants import Variant, magnified_variants, reduced_variants


@pytest.mark.parametrize("corner", [(0, 0), (40, 88)])
def test_every_copy_holds_out_the_same_places(corner):
    blank = Original(np.zeros((96, 128), np.float32), corner, Degradation())
    marked = make_pairs([blank], 2, [Variant()], 1, 0)[0].held_out.astype(np.float32)
    copies = make_pairs([Original(marked, corner, Degradation())], 2, reduced_variants(2, (1.0, 0.75)), 1e5, 0)
    draft = Original(resize(marked, (192, 256)), corner, Degradation(), zoom=2)
    copies += make_pairs([draft], 2, magnified_variants(1.1, 1.8), 1e5, 0)
    assert len({pair.high.size for pair in copies}) > 10
    for pair in copies:
        assert np.mean((pair.high > 0.5) == pair.held_out) > 0.97


def test_the_first_few_magnifications_span_their_range():
    sizes = np.log([way.rescale for way in magnified_variants(1.0, np.e)[:8]])
    assert np.diff([0, *sorted(sizes), 1]).max() < 0.2
