"""A scene on its way to a small file: each thing that can happen to it, and the record of what did."""

from __future__ import annotations

import io

import cv2
import numpy as np
from PIL import Image, features
from scipy import fft

from sresolve.core.arrays import Array, Floats
from sresolve.core.imaging.colour import analysis_matrix
from sresolve.core.imaging.jpeg import BLOCK, JpegDamage
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.network import conditions
from tools.training import filters
from tools.training.drawings import log_uniform

_TO_PLANES = analysis_matrix(3).T.astype(np.float32)
_LUMA = _TO_PLANES[:, :1]
_GAMMA = 2.2
_FINE_GRID = 12  # taps to an input pixel, for filters that work at no whole scale


class History:
    """`picture` begins as the scene. The methods change it, mostly in the order in which they stand here."""

    def __init__(self, scene: Floats, scale: int, rng: np.random.Generator) -> None:
        self.original, self.picture, self.scale, self.rng = to_bytes(scene), scene, scale, rng
        self.jpeg: JpegDamage | None = None  # what the last file states
        self._harms = np.zeros(conditions.N_HIDDEN)
        self._is_grey = np.array_equal(self.original[::4, ::4, 0], self.original[::4, ::4, 2])
        self._is_linear = False
        self._sampling: Floats | None = None  # taps on the output grid, unless it came by way of another size
        self._softenings: list[tuple[Floats, float]] = []  # the other filters' taps, and their pitch in input pixels
        self._caption: tuple[slice, slice] | None = None
        self._noise: Floats | None = None  # the part of `picture` that is noise

    def clip(self) -> None:
        self.picture = self.original.astype(np.float32)

    def linearise(self) -> None:
        self.picture, self._is_linear = cv2.pow(self.picture.clip(0) / 255, _GAMMA), True

    def shake(self) -> None:
        spread = filters.random_spread(self.scale, self.rng)
        self._replace_scene(cv2.filter2D(self.picture, -1, spread), spread)

    def defocus(self, sigma: float, uneven: bool) -> None:
        """A real lens has a core and a halo, and its blur changes across the frame."""
        sigmas = sigma * self.scale, sigma * self.scale * np.exp(self.rng.uniform(-0.9, 0.9)) if uneven else 0
        radius = int(3.5 * max(sigmas) + 1)
        taps = filters.gaussian_taps(sigmas[0], radius)
        blurred, spread = filters.separable(self.picture, taps), filters.square(taps)
        if uneven:
            other = filters.gaussian_taps(sigmas[1], radius)
            shares = self.rng.uniform(0, 1, (self.rng.integers(1, 4),) * 2).astype(np.float32)
            blurred += (filters.separable(self.picture, other) - blurred) * cv2.resize(shares, blurred.shape[:2])[
                ..., None
            ]
            spread += (filters.square(other) - spread) * shares.mean()
        self._replace_scene(blurred, spread)

    def _replace_scene(self, blurred: Floats, spread: Floats) -> None:
        if self.rng.random() < 0.1:  # a caption or a logo, added later and so still sharp
            side = len(blurred)
            (top, left), (rows, cols) = self.rng.integers(side * 0.7, size=2), self.rng.integers(16, side * 0.6, 2)
            self._caption = slice(top, top + rows), slice(left, left + cols)
            blurred[self._caption] = self.picture[self._caption]
        self.picture = blurred
        self._softenings.append((spread, 1 / self.scale))

    def sample(self, taps: Floats) -> None:
        def sampled(values: Floats) -> Floats:
            anchor = ((len(taps) - self.scale) // 2,) * 2
            return cv2.sepFilter2D(values, -1, taps, taps, anchor=anchor)[:: self.scale, :: self.scale].copy()

        small = sampled(self.picture)
        self.picture = cv2.pow(small.clip(0), 1 / _GAMMA) * 255 if self._is_linear else small
        self._noise = None if self._noise is None else sampled(self._noise)
        self._sampling = filters.square(taps)

    def sample_through(self, ratio: float, as_jpeg: bool) -> None:
        """By way of another size, `ratio` times the final one, at which it may have been a JPEG."""
        side = len(self.picture) // self.scale
        there, back = self.rng.choice(["bicubic", "lanczos"]), self.rng.choice(["bicubic", "lanczos", "bilinear"])
        between = _resized(to_bytes(self.picture), round(side * ratio), there)
        small = plain = _resized(between, side, back)
        if as_jpeg:
            small = _resized(self._as_jpeg(between, self.rng.triangular(20, 60, 92))[0], side, back)
            self._harms[conditions.CODEC_JPEG] = _harm(plain, small)
        self.picture = small.astype(np.float32)
        for name, width in ((there, 1 / ratio), (back, 1 / min(ratio, 1))):
            taps = filters.resizer_taps(name, width * _FINE_GRID, _FINE_GRID)
            self._softenings.append((filters.square(taps), 1 / _FINE_GRID))

    def add_noise(self, most: float) -> None:
        rng, shape = self.rng, self.picture.shape
        noise = rng.standard_normal(shape, np.float32)
        if self._is_grey or rng.random() < 0.5:  # shared between the channels
            noise += (noise[..., :1] - noise) * (1 if self._is_grey or rng.random() < 0.3 else rng.uniform(0.2, 0.9))
        if rng.random() < 0.6:  # shared between neighbours
            noise = filters.separable(noise, filters.gaussian_taps(rng.uniform(0.35, 1.0) * rng.choice([1, 1, 1.5])))
        if not self._is_grey and rng.random() < 0.35:
            blotches = filters.separable(
                rng.standard_normal(shape, np.float32), filters.gaussian_taps(rng.uniform(0.8, 3))
            )
            blotches -= blotches @ _LUMA
            noise += blotches * (noise.std() / blotches.std() * rng.uniform(0.3, 1.3))
        if rng.random() < 0.45:  # photon noise grows with the light, and a tone curve can reverse that
            noise *= (self.picture.clip(0) + rng.uniform(2, 40)) ** (0.5 if rng.random() < 0.75 else -0.3)
        if rng.random() < 0.1:  # specks
            noise *= np.exp(rng.uniform(0.2, 0.7) * rng.standard_normal((*shape[:2], 1), np.float32))
        noise *= log_uniform(rng, most / 12, most) / (noise.std() + 1e-6)
        self._spoil((self.picture + noise).clip(0, 255))

    def dither(self) -> None:
        picture = Image.fromarray(to_bytes(self.picture))
        palette = picture.quantize(int(self.rng.integers(16, 256)), Image.Quantize.FASTOCTREE)
        self._spoil(np.asarray(picture.quantize(palette=palette).convert("RGB"), np.float32))

    def _spoil(self, noisy: Floats) -> None:
        self.picture, self._noise = noisy, noisy - self.picture.clip(0, 255)

    def reduce_noise(self) -> None:
        """As a camera does."""
        by_median, spread, strength = self.rng.random() < 0.35, self.rng.uniform(8, 40), self.rng.uniform(0.4, 1)

        def smoothed(values: Floats) -> Floats:
            pixels = to_bytes(values)
            smooth = cv2.medianBlur(pixels, 3) if by_median else cv2.bilateralFilter(pixels, 5, spread, 2)
            return values + (smooth - values) * strength

        result = smoothed(self.picture)
        if self._noise is not None:
            self._noise = result - smoothed(self.picture - self._noise)
        self.picture = result

    def sharpen(self) -> None:
        taps, amount = filters.gaussian_taps(self.rng.uniform(0.5, 1.5)), self.rng.uniform(0.15, 1.2)
        self._mix_with_blur(taps, -amount, luma_only=self.rng.random() < 0.5)

    def save_as_lost_jpeg(self, cropped: bool) -> None:
        """A JPEG whose tables the last file does not state."""
        shift = self.rng.integers(BLOCK, size=2) * cropped
        plain = to_bytes(self.picture)
        saved = np.roll(
            self._as_jpeg(np.roll(plain, shift, (0, 1)), self.rng.triangular(15, 68, 98))[0], -shift, (0, 1)
        )
        self.picture, self._harms[conditions.CODEC_JPEG] = saved.astype(np.float32), _harm(plain, saved)

    def straighten(self) -> None:
        """Turned or resized a little, which softens the picture and all its earlier damage."""
        self._mix_with_blur(filters.gaussian_taps(self.rng.uniform(0.35, 0.9)), 1.0, luma_only=False)

    def _mix_with_blur(self, taps: Floats, share: float, luma_only: bool) -> None:
        def mixed(values: Floats) -> Floats:
            change = (filters.separable(values, taps) - values) * share
            return values + (change @ _LUMA if luma_only else change)

        self.picture, self._noise = mixed(self.picture), None if self._noise is None else mixed(self._noise)
        spread = share * filters.square(taps)
        spread[len(taps) // 2, len(taps) // 2] += 1 - share
        self._softenings.append((spread, 1.0))

    def save_for_the_web(self) -> None:
        name = "AVIF" if self.rng.random() < 0.15 and features.check("avif") else "WEBP"
        effort = {"speed": 9, "max_threads": 1} if name == "AVIF" else {"method": 3}
        plain = to_bytes(self.picture)
        saved = np.asarray(_saved(plain, name, quality=int(self.rng.triangular(15, 70, 96)), **effort).convert("RGB"))
        self.picture, self._harms[conditions.CODEC_OTHER] = saved.astype(np.float32), _harm(plain, saved)

    def save_as_jpeg(self) -> None:
        quality = self.rng.uniform(70, 99) if self._harms.any() else self.rng.triangular(12, 82, 101)
        saved, self.jpeg = self._as_jpeg(to_bytes(self.picture), quality)
        self.picture = saved.astype(np.float32)

    def _as_jpeg(self, pixels: Array, quality: float) -> tuple[Array, JpegDamage]:
        subsampling = int(self.rng.choice(3, p=[0.2, 0.08, 0.72]))
        options: dict[str, object] = {"quality": min(int(quality), 100)}
        if self.rng.random() < 0.2:  # cameras and editors have tables of their own
            frequencies = np.add.outer(np.arange(BLOCK), np.arange(BLOCK)).ravel()
            steps = (1 + frequencies ** self.rng.uniform(1, 1.5) * self.rng.uniform(0.05, 0.4)) * (
                22.5 - 0.22 * quality
            )
            options = {
                "qtables": [np.rint(steps * k).clip(1, 255).astype(int).tolist() for k in (1, self.rng.uniform(1, 1.6))]
            }
        saved = _saved(pixels, "JPEG", subsampling=subsampling, **options)
        luma, chroma = (tuple(saved.quantization[table]) for table in (0, 1))
        return np.asarray(saved), JpegDamage(luma, chroma, ((1, 1), (1, 2), (2, 2))[subsampling])

    def hidden_numbers(self) -> Floats:
        gains = 1.0 if self._sampling is None else conditions.probe(self._sampling, 1 / self.scale)
        for taps, pitch in self._softenings:
            gains = gains * conditions.probe(taps, pitch)
        hidden = self._harms.copy()
        hidden[conditions.KERNEL] = conditions.kernel_numbers(gains, self.scale)
        if self._noise is not None:
            planes = self._noise @ _TO_PLANES
            luma = planes[..., 0] - planes[..., 0].mean()
            correlation = (luma[1:] * luma[:-1]).mean() / (luma.var() + 1e-9)
            hidden[conditions.NOISE] = conditions.noise_numbers(luma.std(), planes[..., 1:].std(), correlation)
        return hidden

    def target(self, sharpen: float, denoise: float) -> Array:
        """The original, but for the blur and the noise that these shares leave in.

        A frequency that blur left at gain g is to be raised by 1 / (1 - sharpen + sharpen * g): at most twofold at 0.5.
        """
        target = self.original.astype(np.float32)
        if sharpen < 1 and self._softenings:
            down, across = (cycles(len(target), 1 / self.scale) for cycles in (fft.fftfreq, fft.rfftfreq))
            gains = np.prod([conditions.frequency_response(*each, down, across) for each in self._softenings], axis=0)
            if self._sampling is None:  # one reduction's worth of the filters is sampling, not blur
                bicubic = conditions.frequency_response(Kernel().taps(self.scale), 1 / self.scale, down, across)
                gains /= bicubic.clip(0.1)
            gains = gains.clip(max=1).astype(np.float32)[..., None]
            left = gains / (1 - sharpen + sharpen * np.abs(gains))
            target = fft.irfft2(fft.rfft2(target, axes=(0, 1)) * left, axes=(0, 1))
            if self._caption:
                target[self._caption] = self.original[self._caption]
        if denoise < 1 and self._noise is not None:
            # Blotches of colour go sooner than grain, which keeps skin from looking waxy.
            grain = self._noise @ _LUMA
            kept = grain * (1 - denoise) + (self._noise - grain) * (1 - denoise) ** 2
            target += cv2.resize(kept, target.shape[:2], interpolation=cv2.INTER_CUBIC)
        return to_bytes(target)


def to_bytes(values: Floats) -> Array:
    return np.rint(values).clip(0, 255).astype(np.uint8)


def _harm(before: Array, after: Array) -> float:
    return conditions.from_levels(((after.astype(np.float32) - before) @ _LUMA).std())


def _saved(pixels: Array, name: str, **options: object) -> Image.Image:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, name, **options)
    return Image.open(file)


def _resized(pixels: Array, side: int, name: str) -> Array:
    return np.asarray(Image.fromarray(pixels).resize((side, side), Image.Resampling[name.upper()]))
