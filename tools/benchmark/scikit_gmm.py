"""The paper's GMM method with scikit-learn's mixture. The features and the merging of patches are sresolve's."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from sresolve.core.arrays import Array, Floats, to_dtype
from sresolve.core.correction.correction import Correction
from sresolve.core.correction.paper_features import PaperFeatures
from sresolve.core.imaging.resample import resize
from sresolve.core.imaging.tiles import windows
from tools.benchmark.contenders import Result

PATCH_SIZE, N_MIXTURES = 3, 12


@dataclass(frozen=True)
class ConditionalMean:
    """Ogawa Eqs. 3 and 4."""

    joint: GaussianMixture

    def predict(self, features: Floats) -> Floats:
        source = features[:, :-1]
        n = source.shape[1]
        components = list(zip(self.joint.means_, self.joint.covariances_, strict=True))
        densities = np.array([multivariate_normal(mu[:n], sigma[:n, :n]).logpdf(source) for mu, sigma in components])
        shares = softmax(densities + np.log(self.joint.weights_)[:, None], axis=0)
        guesses = [
            mu[n:] + (source - mu[:n]) @ np.linalg.solve(sigma[:n, :n], sigma[:n, n:]) for mu, sigma in components
        ]
        return np.einsum("mp,mpt->pt", shares, guesses)


def upscale(pixels: Array, scale: float) -> Result:
    """For a grey picture whose sides are multiples of the scale."""
    plane, layout, factor = pixels.astype(np.float32), PaperFeatures(PATCH_SIZE), int(scale)
    rows, cols = plane.shape
    whole = np.s_[0:rows, 0:cols]
    reduced = np.rint(resize(plane, (rows // factor, cols // factor)))
    blurred = resize(reduced, (rows, cols))
    source = layout.features(reduced, blurred, whole)[:, :-1]
    target = windows(plane - blurred, whole, PATCH_SIZE).reshape(PATCH_SIZE**2, -1).T
    joint = GaussianMixture(N_MIXTURES, reg_covar=1e-3, random_state=0).fit(np.hstack([source, target]).astype(float))
    enlarged = Correction(layout, ConditionalMean(joint)).apply(plane, resize(plane, (rows * factor, cols * factor)))
    return Result(to_dtype(enlarged, pixels.dtype), {"EM steps": joint.n_iter_})
