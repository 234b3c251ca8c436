"""The kinds of history that pictures have, and how likely each event is in each kind."""

from __future__ import annotations

import numpy as np

from sresolve.core.arrays import Floats
from tools.training import filters
from tools.training.history import History

KINDS = ("bicubic", "kernel", "blur", "shake", "noise", "jpeg", "codec", "stretch", "camera", "grain")


def random_history(scene: Floats, scale: int, kind: str, rng: np.random.Generator) -> History:
    def happens(**chances: float) -> bool:
        return rng.random() < chances.get(kind, 0)

    history = History(scene, scale, rng)
    lost_jpeg = happens(jpeg=0.3, camera=0.33, codec=0.25)
    stretched = happens(stretch=1, camera=0.06)
    resized_jpeg = lost_jpeg and rng.random() < 0.45
    resized = stretched or resized_jpeg

    if not happens(blur=0.8, shake=0.8, camera=0.8, kernel=0.1):
        history.clip()
    if not resized and happens(kernel=0.06, blur=0.25, shake=0.3, camera=0.5):
        history.linearise()
    if happens(shake=1, camera=0.1):
        history.shake()
    elif happens(blur=1, camera=0.7, noise=0.15):
        sigma = rng.uniform(0.2, 1.35) if kind == "blur" else rng.uniform(0.4, 1.2) ** 2
        history.defocus(sigma, uneven=happens(blur=0.45, camera=0.7))

    if kind == "grain":  # noise that was resized with the picture
        history.add_noise(most=70)
    if resized:
        history.sample_through(1 / rng.uniform(1.1, 2.1) if stretched else rng.uniform(0.85, 1.7), as_jpeg=lost_jpeg)
    elif happens(kernel=1, blur=0.4, shake=0.5, noise=0.5, jpeg=0.5, codec=0.4, camera=0.85, grain=0.6):
        history.sample(filters.random_resizer_taps(scale, rng))
    else:
        history.sample(filters.resizer_taps("bicubic", scale, scale))

    if happens(noise=0.93, camera=0.7):
        history.add_noise(most=70 if rng.random() < 0.08 else 18)
    elif happens(blur=0.35, shake=0.4, stretch=0.3):
        history.add_noise(most=3)
    elif kind == "noise":
        history.dither()
    if happens(camera=0.2):
        history.reduce_noise()
    if happens(kernel=0.08, jpeg=0.27, codec=0.15, camera=0.45, stretch=0.15, grain=0.15):
        history.sharpen()

    if lost_jpeg and not resized:
        history.save_as_lost_jpeg(cropped=rng.random() < 0.4)
    if happens(camera=0.4 if lost_jpeg else 0.15):
        history.straighten()
    if happens(codec=0.2 if lost_jpeg else 1, camera=0.1):
        history.save_for_the_web()
    if happens(jpeg=0.85 if lost_jpeg else 1, camera=0.55, stretch=0.3, codec=0.1, grain=0.25):
        history.save_as_jpeg()
    return history


def random_shares(rng: np.random.Generator) -> tuple[float, float]:
    """Of the blur and of the noise to remove: most often all of it, or about the defaults."""
    sharpen = rng.choice([1, rng.uniform(0.4, 0.75), rng.random()], p=[0.3, 0.5, 0.2])
    denoise = rng.choice([1, rng.uniform(0.7, 1), rng.random(), 0], p=[0.3, 0.45, 0.13, 0.12])
    return float(sharpen), float(denoise)
