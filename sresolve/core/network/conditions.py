"""A picture's history as the numbers that the estimator finds and the networks are told.

Training and the product both take them from here. Each is zero for a clean bicubic reduction, and about one at most.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.imaging.jpeg import BLOCK, JpegDamage
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.imaging.tiles import Turn

SCALES = (2, 3, 4)
LEVEL = 32.0  # grey levels to one unit of a network's input and output

# The hidden numbers, which only the pixels can show.
N_HIDDEN = 15
RESPONSE = slice(0, 6)  # the kernel's gain at each frequency, less bicubic's
UPRIGHT, DIAGONAL = (
    slice(6, 8),
    slice(8, 10),
)  # how the two lowest gains differ between 0 and 90, and 45 and 135 degrees
KERNEL = slice(0, 10)
NOISE = slice(10, 13)  # in luma, in chroma, and how much neighbours share
LUMA_NOISE, CHROMA_NOISE = NOISE.start, NOISE.start + 1
CODECS = slice(13, 15)  # the harm done by a JPEG whose tables are lost, and by WebP or AVIF
CODEC_JPEG, CODEC_OTHER = range(CODECS.start, CODECS.stop)
N_KNOWN = 4  # from a JPEG's own tables
N_CONDITIONS = 2 * N_HIDDEN + N_KNOWN + 12

FREQUENCIES = np.array([0.15, 0.3, 0.4, 0.5, 0.65, 0.85])  # cycles per input pixel; the last two alias
_ANGLES = np.radians([0, 45, 90, 135])  # from across toward down
_RESPONSE_GAIN = 3

_TELLING = RESPONSE.start + 1  # at 0.3 cycles, where a blur shows best
_BELIEVABLE_CHANCES = 0.15, 0.4  # of a blur: sharp pictures stay under the first, and ideal blurs reach the second
_DOUBT_OF_AMOUNT = 0.3  # the share of the deviation that is left once a blur is taken as given

_DOUBTS_OF_NOISE = 0.3, 0.42  # deviations: noisy photographs stay under the first, and bare textures pass the second
_UNEVENNESS = 0.2  # added to the estimate of real noise: about half as many levels again
_CORRELATION, _REAL_CORRELATIONS = NOISE.stop - 1, (0.07, 0.14)  # white noise is even; a camera's or a film's is not

# The most damage that still counts as crisp, as hidden numbers.
_CRISP_RESPONSE = -0.45  # a Gaussian blur of 0.3 input pixels
_CRISP_NOISE = 0.4  # 1.2 levels
_CRISP_CODECS = 0.25  # 0.65 levels


@dataclass(frozen=True)
class Evidence:
    """What is known of one picture. A stated number has no deviation."""

    mean: Floats  # (N_HIDDEN,)
    deviation: Floats  # (N_HIDDEN,)
    known: Floats  # (N_KNOWN,)

    @property
    def is_compressed(self) -> bool:
        return bool(self.known.any() or self.mean[CODECS].max() > _CRISP_CODECS)

    @property
    def is_crisp(self) -> bool:
        """No JPEG, and at most a trace of blur, noise or an earlier codec."""
        return bool(self.mean[_TELLING] > _CRISP_RESPONSE) and self.is_clean

    @property
    def is_clean(self) -> bool:
        """The same, but it may be blurred. Fine patterns look a little like noise, and then the doubt is large."""
        return bool((self.mean - self.deviation / 4)[NOISE].max() < _CRISP_NOISE and not self.is_compressed)

    @property
    def noise(self) -> float:
        """In levels of luma, if it is sure. The estimate itself is never quite zero."""
        is_stated = self.deviation[LUMA_NOISE] == 0
        return to_levels(self.mean[LUMA_NOISE]) if is_stated or self._is_surely_noisy(LUMA_NOISE) else 0.0

    @property
    def belief_in_noise(self) -> float:
        """From 1 down to 0 for a picture that may as well be of stucco or sand, which must not be wiped smooth."""
        return float(np.interp(self.deviation[LUMA_NOISE], _DOUBTS_OF_NOISE, [1, 0]))

    @property
    def has_damaged_colour(self) -> bool:
        return self.is_compressed or self._is_surely_noisy(CHROMA_NOISE)

    def _is_surely_noisy(self, number: int) -> bool:
        """Sand and grass look much like noise, and then the deviation is as large as the mean."""
        return bool(self.mean[number] - self.deviation[number] > _CRISP_NOISE)

    @property
    def codec_error(self) -> float:
        """In levels of luma, without traces."""
        return float(np.linalg.norm([to_levels(harm) for harm in self.mean[CODECS] if harm > _CRISP_CODECS]))

    def taking_softness_for_blur(self, belief: float) -> Evidence:
        """A soft picture is either blurred or soft by nature, and the estimate is the mean of the two.

        If it is blurred with chance p, then about p = mean**2 / (mean**2 + deviation**2), and the blur is mean / p.
        A `belief` of one gives that blur, and fades out where p is too small to go by.
        """
        response, doubt = self.mean[_TELLING], self.deviation[_TELLING]
        if response >= 0:
            return self
        chance = response**2 / (response**2 + doubt**2 * (1 - _DOUBT_OF_AMOUNT**2))
        belief *= float(np.interp(chance, _BELIEVABLE_CHANCES, [0, 1]))
        mean, deviation = self.mean.copy(), self.deviation.copy()
        mean[RESPONSE] *= 1 + belief * (1 / chance - 1)
        deviation[RESPONSE] *= 1 - belief * (1 - _DOUBT_OF_AMOUNT)
        return Evidence(mean, deviation, self.known)

    def without_doubtful_sharpening(self) -> Evidence:
        """A bold regular pattern looks a little sharpened, and undoing that would only soften it."""
        response, doubt = self.mean[_TELLING], self.deviation[_TELLING]
        mean = self.mean.copy()
        if 0 < response < doubt:
            mean[RESPONSE] *= (response / doubt) ** 2
        return Evidence(mean, self.deviation, self.known)

    def with_noise_at_its_upper_end(self) -> Evidence:
        """Real noise is stronger in some parts than in others, and what a network is not told of becomes worms.

        A codec has already smoothed its noise, and there more than the estimate only wipes out texture.
        """
        if self.is_compressed or not self._is_surely_noisy(LUMA_NOISE):
            return self
        mean = self.mean.copy()
        is_real = np.interp((mean - self.deviation)[_CORRELATION], _REAL_CORRELATIONS, [0, 1])
        mean[LUMA_NOISE] += is_real * self.belief_in_noise * (_UNEVENNESS + self.deviation[LUMA_NOISE])
        return Evidence(mean, self.deviation, self.known)

    def stating(self, numbers: slice, values: Floats) -> Evidence:
        mean, deviation = self.mean.copy(), self.deviation.copy()
        mean[numbers], deviation[numbers] = values, 0
        return Evidence(mean, deviation, self.known)

    def turned(self, turn: Turn) -> Evidence:
        """For the picture turned so. Two flips make a half turn, which mirrors nothing."""
        signs = np.ones(N_HIDDEN, np.float32)
        signs[UPRIGHT] = -1 if turn[0] else 1
        signs[DIAGONAL] = -1 if turn[1] != turn[2] else 1
        return Evidence(self.mean * signs, self.deviation, self.known)


def conditions(evidence: Evidence, sharpen: float, denoise: float, scale: int) -> Floats:
    """All that a network is told of one picture. The shares of blur and noise to remove run from 0 to 1."""
    luma_noise = evidence.mean[LUMA_NOISE]
    parts = (
        undone_response(evidence.mean[RESPONSE], sharpen),
        [luma_noise * denoise, *evidence.known[:2], scale == 3, scale == 4],
        evidence.mean,
        2 * np.sqrt(evidence.deviation),
        evidence.known[2:],
        [1 - sharpen, 1 - denoise, luma_noise * (1 - denoise)],
    )
    return np.concatenate(parts, dtype=np.float32)


def undone_response(response: Floats, sharpen: float) -> Floats:
    """Blur is undone in part. Sharpening and aliasing, which raise the response, are undone in full."""
    return np.where(response < 0, response * sharpen, response)


def frequency_response(taps: Floats, pitch: float, down: Floats, across: Floats) -> Floats:
    """(len(down), len(across)) gains of a square filter whose taps are `pitch` input pixels apart."""
    offsets = (np.arange(len(taps)) - (len(taps) - 1) / 2) * pitch
    waves_down, waves_across = (np.exp(2j * np.pi * np.outer(cycles, offsets)) for cycles in (down, across))
    gains: Floats = (waves_down @ taps @ waves_across.T).real
    return gains


def probe(taps: Floats, pitch: float) -> Floats:
    """(n_frequencies, n_angles) gains of a filter. Those of filters in series multiply."""
    down, across = (np.outer(FREQUENCIES, part(_ANGLES)).ravel() for part in (np.sin, np.cos))
    return frequency_response(taps, pitch, down, across).diagonal().reshape(len(FREQUENCIES), len(_ANGLES))


def kernel_numbers(gains: Floats, scale: int) -> Floats:
    """The KERNEL numbers, from the `probe` of all that filtered the picture."""
    response = (gains - bicubic_gains(scale)).mean(axis=1)
    at_0, at_45, at_90, at_135 = gains[:2].T
    numbers: Floats = _RESPONSE_GAIN * np.concatenate([response, at_0 - at_90, at_45 - at_135])
    return numbers


def noise_numbers(luma: float, chroma: float, correlation: float) -> Floats:
    """The NOISE numbers, from deviations in levels and the correlation of neighbours, which faint noise hides."""
    return np.array([from_levels(luma), from_levels(chroma), correlation * min(luma / 2, 1)])


def known_numbers(jpeg: JpegDamage | None) -> Floats:
    """The mean steps of luma's low and high frequencies, the subsampling, and the steps of chroma's low ones."""
    if jpeg is None:
        return np.zeros(N_KNOWN, np.float32)
    luma, chroma = (np.reshape(steps, (BLOCK, BLOCK)) for steps in (jpeg.luma, jpeg.chroma))
    halved_axes = sum(step > 1 for step in jpeg.subsampling)
    low, high, colour = luma[:3, :3].mean() / 2, luma[3:, 3:].mean() / 8, chroma[:3, :3].mean() / 4
    return np.array([from_levels(low), from_levels(high), halved_axes / 2, from_levels(colour)], np.float32)


def from_levels(levels: float) -> float:
    return float(np.log1p(levels) / 2)


def to_levels(number: float) -> float:
    return float(np.expm1(2 * max(number, 0)))


@cache
def bicubic_gains(scale: int) -> Floats:
    return probe(Kernel().taps(scale), 1 / scale)
