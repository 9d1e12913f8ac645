"""What `extra-tokenizers correct` does with a file: print it, list its typos, or replace it."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import typer
from rich.console import Console
from rich.progress import Progress, TextColumn
from rich.text import Text

from extra_tokenizers.checkpoint.files import read_verbatim
from extra_tokenizers.cli.lines import Correct, Line, correct_lines, rewrite
from extra_tokenizers.cli.terminal import escaped, literal

STDIN = "-"


class Command(NamedTuple):
    """A corrector with its options, and the files' encoding."""

    correct: Correct
    encoding: str

    def show(self, path: str, as_json: bool) -> None:
        """Print each line corrected, as soon as it is."""
        with self._open(path) as (lines, screen):
            for line in lines:
                if as_json:
                    dumped = json.dumps(
                        {"text": line.text, "edits": line.edits}, ensure_ascii=False
                    )
                    _print(screen, literal(dumped), f"{dumped}\n".encode())
                else:
                    _print(screen, highlighted(line), line.data)

    def check(self, path: str) -> dict[int, bytes]:
        """Print where each edit is, and return the edited lines by their numbers."""
        changed = {}
        with self._open(path) as (lines, screen):
            for line in lines:
                for edit in line.edits:
                    place = f"{_name(path)}:{line.number}:{edit['start'] + 1}"
                    report = f"{place}: {edit['old']} -> {edit['new']} ({edit['score']:.2f})"
                    in_utf8 = f"{escaped(report)}\n".encode(errors="backslashreplace")
                    _print(screen, literal(report), in_utf8)
                    changed[line.number] = line.data
        return changed

    def replace(self, path: str) -> None:
        """Print where each edit is, and make them all in the file."""
        before = Path(path).stat()
        if not Path(path).is_file():
            raise ValueError(f"{path} is not a regular file, so it cannot be replaced.")
        changed = self.check(path)
        if changed:
            rewrite(Path(path), changed, before)

    @contextmanager
    def _open(self, path: str) -> Iterator[tuple[Iterator[Line], Console]]:
        """A file's corrected lines, and a console that prints above their progress bar."""
        screen = Console(soft_wrap=True)
        size = Path(path).stat().st_size if path != STDIN and Path(path).is_file() else None
        with nullcontext(sys.stdin.buffer) if path == STDIN else Path(path).open("rb") as file:
            bar = Progress(
                *Progress.get_default_columns(),
                TextColumn("{task.fields[lines]:,} lines"),
                console=screen if sys.stdout.isatty() else Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            task = bar.add_task("Correcting", total=size, lines=0)

            def counted(line: Line) -> Line:
                bar.update(task, advance=len(line.data), lines=line.number)
                return line

            # A pipe's next line may be long in coming, so there each is answered alone.
            lines = correct_lines(self.correct, file, _name(path), self.encoding, not size)
            with bar if sys.stderr.isatty() and not file.isatty() else nullcontext():
                yield map(counted, lines), screen


def read_words(path: Path) -> list[str]:
    """A UTF-8 file of one word on each line."""
    words = [line.strip() for line in read_verbatim(path).split("\n")]
    for number, word in enumerate(words, 1):
        if "\t" in word:
            raise ValueError(f"{path}, line {number}: expected one word, but found {word[:40]!r}.")
    return words


def highlighted(line: Line) -> Text:
    """The corrected text, with the new characters marked.

    >>> highlighted(Line(1, b"", "abc", [{"start": 1}])).markup
    'a[bold reverse green]b[/bold reverse green]c'
    """
    parts = []
    text = line.text
    done = 0
    for start in (edit["start"] for edit in line.edits):
        parts += [literal(text[done:start]), literal(text[start], "bold reverse green")]
        done = start + 1
    return Text.assemble(*parts, literal(text[done:]))


def _name(path: str) -> str:
    return "<stdin>" if path == STDIN else path


def _print(screen: Console, on_terminal: Text, otherwise: bytes) -> None:
    if sys.stdout.isatty():
        screen.print(on_terminal)
    else:
        typer.echo(otherwise, nl=False)
