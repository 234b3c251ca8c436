"""A set of linear maps, and the ways in which a gate can share samples out among them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats, Indices
from sresolve.core.converters.samples import Samples

_CHUNK_SAMPLES = 2048  # whose outputs under every map fit in the cache


@dataclass(frozen=True)
class LinearMaps:
    """Features are (n_samples, n_features), and fastest when stored feature by feature."""

    matrices: Floats  # (n_maps, n_targets, n_features)

    def __len__(self) -> int:
        return len(self.matrices)

    def outputs_of_each(self, features: Floats) -> Floats:
        """(n_maps, n_targets, n_samples)."""
        n_maps, n_targets, n_features = self.matrices.shape
        outputs: Floats = self.matrices.reshape(-1, n_features) @ features.T
        return outputs.reshape(n_maps, n_targets, len(features))

    def blend(self, features: Floats, shares: Floats) -> Floats:
        """(n_samples, n_targets), for (n_maps, n_samples) shares."""
        blended: Floats = np.einsum("mtn,mn->tn", self.outputs_of_each(features), shares)
        return blended.T

    def blend_few(self, features: Floats, maps: Indices, samples: Indices, shares: Floats) -> Floats:
        """The same from only the shares that are not zero, each with its map and its sample, in order of the maps."""
        from scipy.sparse import csc_array  # slow to import, and the default preset does not need it

        weights = csc_array((shares, samples, np.arange(len(shares) + 1)), (len(features), len(shares)))
        blended: Floats = weights @ self._outputs(features, maps, samples)
        return blended

    def choose(self, features: Floats, labels: Indices) -> Floats:
        """Each sample through the one map that its label names."""
        order = np.argsort(labels.astype(np.uint16), kind="stable")
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return self._outputs(features, labels[order], order).take(places, axis=0)

    def reconstruction_errors(self, samples: Samples) -> Floats:
        """(n_samples, n_maps) squared errors, weighted."""

        def errors(span: slice) -> Floats:
            misses = self.outputs_of_each(samples.features[span])
            misses -= np.ascontiguousarray(samples.targets[span].T)
            squares: Floats = np.einsum("mtn,mtn->mn", misses, misses) * samples.weights[span]
            return squares.T

        return np.concatenate([errors(span) for span in parallel.spans(len(samples), _CHUNK_SAMPLES) or [slice(0)]])

    def _outputs(self, features: Floats, maps: Indices, samples: Indices) -> Floats:
        """A row for each pair of a map and a sample. The maps are in order."""
        rows = np.ascontiguousarray(features)
        outputs = np.empty((len(samples), self.matrices.shape[1]), np.float32)
        stops = np.searchsorted(maps, np.arange(len(self), dtype=maps.dtype), "right").tolist()
        for matrix, start, stop in zip(self._transposed, [0, *stops], stops, strict=False):
            np.matmul(rows.take(samples[start:stop], axis=0), matrix, out=outputs[start:stop])
        return outputs

    @cached_property
    def _transposed(self) -> Floats:
        return np.ascontiguousarray(self.matrices.mT)
