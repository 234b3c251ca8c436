"""Command-line options that the tools share."""

from pathlib import Path

import click

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

data_option = click.option(
    "--data",
    type=FOLDER,
    envvar="SRESOLVE_DATA",
    show_envvar=True,
    required=True,
    help="The folder of test pictures: set5/, set14/, b100/, urban100_small/, classic/ and formats/.",
)
