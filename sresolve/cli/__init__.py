"""The `sresolve` command. Each subcommand imports NumPy and the rest only when it runs."""

from __future__ import annotations

import os
import signal
import sys
from typing import Any, NoReturn

import click

from sresolve.cli.batch import batch
from sresolve.cli.eval import evaluate
from sresolve.cli.inspect import inspect
from sresolve.cli.terminal import say
from sresolve.cli.train import train
from sresolve.cli.upscale import upscale
from sresolve.errors import SresolveError

INTERRUPTED = 130
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Program(click.Group):
    """Turns every expected failure into one line on stderr and an exit code."""

    def main(self, *args: Any, **kwargs: Any) -> NoReturn:
        # The work has its own threads. OpenBLAS would start more as it loads, and they spin for a while.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Leaving by an exception removes temporary files and stops workers; the default action would not.
        # Under nohup, a hang-up stays ignored.
        previous = {number: signal.getsignal(number) for number in _ENDING_SIGNALS}
        for number, handler in previous.items():
            if handler != signal.SIG_IGN:
                signal.signal(number, lambda number, _: sys.exit(128 + number))
        try:
            sys.exit(super().main(*args, **{**kwargs, "standalone_mode": False}))
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            sys.exit(error.exit_code)
        except click.UsageError as error:
            command = error.ctx.command_path if error.ctx else "sresolve"
            _fail(f"{' '.join(error.format_message().split())} See '{command} --help'.", error.exit_code)
        except click.ClickException as error:
            _fail(error.format_message(), error.exit_code)
        except SresolveError as error:
            _fail(str(error), error.exit_code)
        except MemoryError:
            _fail("out of memory; use a smaller picture or scale", 1)
        except click.Abort:
            _fail("interrupted", INTERRUPTED)
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)


def _fail(message: str, exit_code: int) -> NoReturn:
    say(message)
    sys.exit(exit_code)


@click.group(
    "sresolve", cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="sresolve", message="%(package)s %(version)s")
def main() -> None:
    """Enlarge pictures by learning from the picture itself.

    \b
    Examples:
      sresolve upscale photo.jpg big.png
      sresolve batch scans/ --out-dir big/ --scale 4
      sresolve eval --ref original.png
    """


main.add_command(upscale)
main.add_command(batch)
main.add_command(evaluate)
main.add_command(train)
main.add_command(inspect)
