"""How a command ends on an error, or when it is terminated."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager

import typer


@contextmanager
def cleaning_up() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C within the block, so that unfinished files are removed."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def one_line_errors(status: int = 1) -> Iterator[None]:
    """Print an error that the user can mend as one line, and exit with this status."""
    hub_log = logging.getLogger("huggingface_hub")
    level = hub_log.level
    hub_log.setLevel(logging.ERROR)  # It would report each of its retries.
    try:
        yield
    except BrokenPipeError:
        raise  # As under `| head`, which ends the command quietly.
    except (ImportError, OSError, TypeError, ValueError) as error:
        typer.echo(f"Error: {' '.join(str(error).split())}", err=True)
        raise typer.Exit(status) from None
    finally:
        hub_log.setLevel(level)


class Failures:
    """The errors of a run over many files, in which an error in one file stops no other."""

    def __init__(self) -> None:
        self.count = 0

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """Print an error, count it, and go on after the block."""
        try:
            with one_line_errors():
                yield
        except typer.Exit:
            self.count += 1
