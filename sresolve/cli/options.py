"""Options that several commands share, and the values built from them.

An option that the user leaves out is `None`, so that what was typed can be told from a default.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sresolve.errors import SettingsError
from sresolve.files.formats import DEPTHS, MAX_PIXELS, WRITABLE, FileOptions
from sresolve.settings import CONTENTS, DEFAULT_DENOISE, DEFAULT_SHARPEN, KERNELS, MAX_SCALE, METHODS, PRESETS, Settings

if TYPE_CHECKING:
    from sresolve.core.model import Model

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
    if text != "keep" and not 1 <= float(text) <= 10**6:
        raise ValueError("give a number from 1 to 1000000, or keep.")
    return text if text == "keep" else float(text)


def _parse_colour(text: str) -> tuple[int, ...]:
    from PIL import ImageColor

    return tuple(min(level, 255) for level in ImageColor.getrgb(text)[:3])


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
    help=f"{', '.join(METHODS)} (default {Settings.method}).",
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
content_option = click.option("--content", type=click.Choice(CONTENTS), metavar="KIND", help=f"{', '.join(CONTENTS)}.")
restoring_options = together(
    content_option,
    click.option(
        "--sharpen", type=float, metavar="0..1", help=f"Share of the found blur to undo (default {DEFAULT_SHARPEN})."
    ),
    click.option(
        "--denoise", type=float, metavar="0..1", help=f"Share of the noise to remove (default {DEFAULT_DENOISE})."
    ),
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
        type=click.Choice((*WRITABLE, "jpg", "tif"), case_sensitive=False),
        callback=lambda ctx, param, name: {"jpg": "jpeg", "tif": "tiff"}.get(name, name),
        metavar="NAME",
        help=f"Write {', '.join(WRITABLE)}, whatever the extension.",
    ),
    rare_option(
        "--quality",
        type=click.IntRange(1, 100),
        metavar="Q",
        help="Of JPEG (default 95), AVIF (90), WebP or JXL (lossless).",
    ),
    rare_option("--depth", type=click.Choice(tuple(DEPTHS)), help="Convert the samples (default as the input)."),
    rare_option(
        "--background",
        type=_parse_colour,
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


def given_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `Settings` that the user typed, with a --kernel file already read."""
    given = _given(Settings, options)
    if (path := kernel_file(options)) is not None:
        from sresolve.files.kernels import read_kernel

        given["kernel"] = read_kernel(path)
    return given


def with_saved_model(options: Mapping[str, Any]) -> tuple[Model | None, Mapping[str, Any]]:
    """The model that --model names, if any, and the options as it leaves them."""
    if not options["model"]:
        return None, options
    from sresolve.files.models.archive import read_model
    from sresolve.jobs.saved_model import under_model

    model = read_model(options["model"])
    return model, under_model(model, options)


def build_settings(options: Mapping[str, Any]) -> Settings:
    """`Settings` from a command's keyword arguments; those that are not settings are ignored."""
    return Settings(**given_settings(options))


def build_file_options(options: Mapping[str, Any]) -> FileOptions:
    return FileOptions(**_given(FileOptions, options))


def kernel_file(options: Mapping[str, Any]) -> Path | None:
    kernel = options.get("kernel")
    if kernel is None or kernel in KERNELS:
        return None
    if not Path(kernel).exists():
        raise SettingsError(f"--kernel is {kernel!r}; give a file that exists, or one of {', '.join(KERNELS)}")
    return Path(kernel)


def _given(kind: type[Settings | FileOptions], options: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: options[field.name] for field in fields(kind) if options.get(field.name) is not None}
