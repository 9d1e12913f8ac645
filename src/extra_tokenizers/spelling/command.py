"""What `extra-tokenizers correct` does with a stream of lines."""

import json
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import typer
from rich.console import Console
from rich.progress import Progress, TextColumn
from rich.text import Text

from extra_tokenizers.terminal import literal

_FILE_LINES = 128


def correct_lines(correct: Callable[[list[str]], Any], file: TextIO, as_json: bool) -> None:
    """Print each line corrected, as soon as it is. A progress bar goes to standard error."""
    name, screen = getattr(file, "name", "<stdin>"), Console(soft_wrap=True)
    size = Path(name).stat().st_size if Path(str(name)).is_file() else None
    bar = Progress(
        *Progress.get_default_columns(),
        TextColumn("{task.fields[lines]:,} lines"),
        console=screen if sys.stdout.isatty() else Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=file.isatty() or not sys.stderr.isatty(),
    )
    with bar:
        task, count = bar.add_task("Correcting", total=size, lines=0), 0
        # A pipe's next line may be long in coming, so there each is answered alone.
        for lines in _read(file, name, _FILE_LINES if size else 1):
            for result in correct(lines):
                if not sys.stdout.isatty():
                    line = json.dumps(result, ensure_ascii=False) if as_json else result["text"]
                    typer.echo(line.encode())
                elif as_json:
                    screen.print(literal(json.dumps(result, ensure_ascii=False)))
                else:
                    screen.print(highlighted(result))
            count += len(lines)
            bar.update(task, advance=sum(len(line.encode()) + 1 for line in lines), lines=count)


def highlighted(result: dict[str, Any]) -> Text:
    """The corrected text, with the new characters marked.

    >>> highlighted({"text": "abc", "edits": [{"start": 1}]}).markup
    'a[bold reverse green]b[/bold reverse green]c'
    """
    parts, text, done = [], result["text"], 0
    for start in (edit["start"] for edit in result["edits"]):
        parts += [literal(text[done:start]), literal(text[start], "bold reverse green")]
        done = start + 1
    return Text.assemble(*parts, literal(text[done:]))


def _read(file: TextIO, name: str, count: int) -> Iterator[list[str]]:
    try:
        while lines := [line.removesuffix("\n") for line in islice(file, count)]:
            yield lines
    except UnicodeDecodeError:
        raise ValueError(f"{name} is not UTF-8. Save it with that encoding.") from None
