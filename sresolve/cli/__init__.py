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
from sresolve.cli.terminal import hold_closed_streams, say, silence, with_wildcards_expanded
from sresolve.cli.train import train
from sresolve.cli.upscale import upscale
from sresolve.errors import SresolveError

INTERRUPTED = 130
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Program(click.Group):
    """Turns every expected failure into one line on stderr and an exit code."""

    def main(self, *args: Any, **kwargs: Any) -> NoReturn:
        # The work has its own threads. OpenBLAS would start more as it loads, and they spin for a while.
        # Apple's Accelerate can be limited in no other way.
        for name in ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
            os.environ.setdefault(name, "1")
        hold_closed_streams()
        if os.name == "nt" and not args:
            kwargs.setdefault("args", with_wildcards_expanded(sys.argv[1:]))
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
        except OSError as error:  # files report their own, so this is from printing a result
            _fail(f"{error.filename or 'stdout'}: cannot be used ({error.strerror or error})", 1)
        except click.Abort:
            _fail("interrupted", INTERRUPTED)
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)


def _fail(message: str, exit_code: int) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:
        silence(sys.stdout)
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
