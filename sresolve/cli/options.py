"""Options that several commands share. One that the user leaves out is `None`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any

import click

from sresolve.files.formats import DEPTHS, MAX_PIXELS, WRITABLE
from sresolve.settings import CONTENTS, DEFAULT_DENOISE, DEFAULT_SHARPEN, KERNELS, MAX_SCALE, METHODS, PRESETS, Settings

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_SHOW_ALL = "sresolve.help_all"


class _RareOption(click.Option):
    """Only named by `--help`, and described by `--help-all`."""


class Command(click.Command):
    """A command whose `--help` fits one screen."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(
            _RareOption(
                ["--help-all"],
                is_flag=True,
                is_eager=True,
                expose_value=False,
                callback=_show_all,
                help="Describe every option and exit.",
            )
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        rare = [option for option in options if isinstance(option, _RareOption) and _SHOW_ALL not in ctx.meta]
        with formatter.section("Options"):
            formatter.write_dl(
                [row for option in options if option not in rare and (row := option.get_help_record(ctx))]
            )
        if rare:
            with formatter.section("More, described by --help-all"):
                # Non-breaking hyphens keep a name on one line while the text is wrapped.
                names = " ".join(option.opts[0] for option in rare if option.expose_value).replace("-", "\u2011")
                formatter.write(click.wrap_text(names, formatter.width, "  ", "  ").replace("\u2011", "-") + "\n")


def _show_all(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing:
        ctx.meta[_SHOW_ALL] = True
        click.echo(ctx.get_help())
        ctx.exit()


def _parse_dpi(text: str) -> float | str:
    return text if text == "keep" else float(text)


def together(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda wrapped, decorator: decorator(wrapped), reversed(decorators), command)


rare_option = partial(click.option, cls=_RareOption)
FILE = click.Path(path_type=Path, readable=False)
FILE_OR_STREAM = click.Path(allow_dash=True, readable=False)
POSITIVE = click.IntRange(min=1)

method_option = click.option(
    "--method",
    type=click.Choice(tuple(METHODS)),
    metavar="NAME",
    help=f"Learn by {', '.join(METHODS)} (default {Settings.method}).",
)
preset_option = click.option(
    "--preset", type=click.Choice(PRESETS), metavar="NAME", help=f"{', '.join(PRESETS)} (default {Settings.preset})."
)
threads_option = rare_option("--threads", type=int, metavar="N", help="Use at most N cores (default all).")
tuning_options = together(
    rare_option("--no-pretrained", "pretrained", flag_value=False, default=None, help="Use no bundled weights."),
    rare_option("--seed", type=int, metavar="N", help=f"Seed of the random sampling (default {Settings.seed})."),
    rare_option("--mixtures", type=int, metavar="N", help="Mixture components or clusters."),
    rare_option("--patch-size", type=int, metavar="N", help="Side of a patch, in pixels."),
    rare_option("--latent", type=int, metavar="N", help="Latent variables of gmm-pls (default validated)."),
    rare_option(
        "--neighbors",
        type=int,
        metavar="N",
        help="Nearest cells whose errors omlm pools; samples, under --preset paper.",
    ),
    threads_option,
)
content_option = click.option(
    "--content",
    type=click.Choice(CONTENTS),
    metavar="KIND",
    help="Treat as picture, data, labels or pixel-art (default auto).",
)
restoring_options = together(
    content_option,
    click.option(
        "--sharpen",
        type=float,
        metavar="0..1",
        help=f"Raise it if the picture is out of focus (default {DEFAULT_SHARPEN}).",
    ),
    click.option("--denoise", type=float, metavar="0..1", help=f"Lower it to keep grain (default {DEFAULT_DENOISE})."),
)
degradation_options = together(
    rare_option(
        "--kernel",
        metavar="NAME|FILE",
        help=f"Sampling: {', '.join(KERNELS)}, or a point-spread function in output pixels (.npy or image).",
    ),
    rare_option("--blur", type=float, metavar="SIGMA", help="Gaussian blur on top of the kernel, in output pixels."),
    rare_option(
        "--noise", type=float, metavar="SIGMA", help="Noise level, on a scale of 0 to 255. 0 keeps any noise as it is."
    ),
    rare_option("--jpeg-quality", type=int, metavar="Q", help="The input was once a JPEG of this quality."),
)
size_options = together(
    click.option("--scale", type=float, metavar="X", help=f"From 1 (restore only) to {MAX_SCALE} (default 2)."),
    rare_option("--width", type=POSITIVE, metavar="N", help="Width of the result, in pixels."),
    rare_option("--height", type=POSITIVE, metavar="N", help="Height of the result. With --width, a box to fit."),
)
frame_option = rare_option(
    "--frame", type=click.IntRange(min=0), metavar="N", help="Take only this frame or page; the first is 0."
)
max_pixels_option = rare_option(
    "--max-pixels", type=POSITIVE, metavar="N", help=f"Limit over all frames (default {MAX_PIXELS})."
)
file_options = together(
    rare_option(
        "--format",
        metavar="NAME",
        help=f"Write {', '.join(WRITABLE)}, whatever the extension.",
    ),
    rare_option(
        "--quality",
        type=int,
        metavar="Q",
        help="Of JPEG (default 95), AVIF (90), WebP or JXL (lossless).",
    ),
    rare_option("--depth", type=click.Choice(tuple(DEPTHS)), help="Convert the samples (default as the input)."),
    rare_option(
        "--background",
        metavar="COLOUR",
        help="Flatten transparency onto a colour, such as white or '#336699'.",
    ),
    frame_option,
    rare_option("--nodata", type=float, metavar="V", help="Samples of this value are holes (default the file's tag)."),
    rare_option(
        "--dpi", type=_parse_dpi, metavar="N|keep", help="Resolution to record (default the input's times the scale)."
    ),
    rare_option("--strip", is_flag=True, help="Drop EXIF, XMP and text, location included. Colours stay right."),
    max_pixels_option,
)
model_option = rare_option("--model", type=FILE, metavar="FILE", help="Use a saved model and skip self-training.")
report_option = rare_option("--report", type=FILE, metavar="FILE", help="Write a report: .json, .csv or .html.")
force_option = click.option("--force", is_flag=True, help="Replace files that exist. Never an input.")
quiet_option = rare_option("--quiet", "-q", is_flag=True, help="Print nothing but results and errors.")
