"""The `extra-tokenizers` command."""

import json
import logging
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import transformers
import typer
from rich.console import Console
from rich.table import Table

from extra_tokenizers import convert as conversion, registry
from extra_tokenizers.spelling.corrector import DEFAULT_MODEL, SpellingCorrector
from extra_tokenizers.spelling.lines import correct_lines
from extra_tokenizers.spelling.weights import THRESHOLD
from extra_tokenizers.terminal import literal
from extra_tokenizers.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"extra-tokenizers {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Correct Chinese spelling. Convert and inspect ChineseBERT and DalleBart checkpoints."""


@app.command(short_help="Write a folder that the plain Auto classes load.")
def convert(
    source: Annotated[str, typer.Argument(help="A folder, a Hub name or a Lightning .ckpt.")],
    dest: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    base: Annotated[
        str | None,
        typer.Option(metavar="CHECKPOINT", help="For a .ckpt: what it was trained from."),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(
            "--task",
            metavar="TASK",
            help="text-classification, token-classification, question-answering or fill-mask.",
        ),
    ] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,...", help="The labels' names, in the order of their ids."),
    ] = None,
    from_bert: Annotated[
        bool, typer.Option("--from-bert", help="Build a ChineseBERT from plain BERT's weights.")
    ] = False,
    fonts: Annotated[
        list[Path] | None,
        typer.Option("--font", metavar="FILE", help="Draw glyphs with it. Up to three times."),
    ] = None,
) -> None:
    """Write a folder that plain AutoTokenizer, AutoModel and pipeline load."""
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    # Being terminated cleans up as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _one_line_errors(), console.status("Converting"):
            names = [name.strip() for each in labels or () for name in each.split(",")]
            options = {"task": task, "labels": names, "from_bert": from_bert, "fonts": fonts or ()}
            conversion.convert(source, dest, console.print, base, **options)
    finally:
        signal.signal(signal.SIGTERM, previous)
    console.print(f"Wrote {dest}")


@app.command(short_help="Print a text's tokens, with pinyin or normalized.")
def show(
    checkpoint: Annotated[str, typer.Argument(help="A folder or a Hub name.")],
    text: Annotated[str, typer.Argument(help="The text to tokenize.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """Print a text's tokens and ids, with its pinyin or its normalized form."""
    with _one_line_errors():
        family, _ = registry.recognize(checkpoint)
        tokenizer = family.tokenizer.from_pretrained(checkpoint)
        ids = (encoded := tokenizer(text))["input_ids"]
        result = {"text": text, "tokens": tokenizer.convert_ids_to_tokens(ids), "input_ids": ids}
        result |= family.describe(tokenizer, text, encoded)
    if as_json:
        typer.echo(json.dumps(result, ensure_ascii=False).encode())
    else:
        _print_table(result)


@app.command(short_help="Correct the spelling of Chinese text.")
def correct(
    file: Annotated[
        typer.FileText,
        typer.Argument(encoding="utf-8-sig", help="UTF-8 text. The default is standard input."),
    ] = "-",  # type: ignore[assignment]
    model: Annotated[
        str, typer.Option(help="A Chinese masked language model: a folder or a Hub name.")
    ] = DEFAULT_MODEL,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,...", help="Words inside which nothing changes."),
    ] = None,
    threshold: Annotated[
        float, typer.Option(min=0, max=1, help="The score that an edit must pass.")
    ] = THRESHOLD,
    device: Annotated[str | None, typer.Option(help="Such as cuda.")] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each line with its edits, as JSON.")
    ] = False,
) -> None:
    """Print each line of a file, or of standard input, with its typos corrected."""
    words = [word.strip() for each in keep or () for word in re.split("[,，、]", each)]
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    with _one_line_errors():
        corrector = SpellingCorrector.from_pretrained(model, threshold=threshold, device=device)
        correct_lines(partial(corrector, keep=words), file, as_json)


def _print_table(result: dict[str, Any]) -> None:
    columns = {"token": result["tokens"], "id": result["input_ids"]}
    if "pinyin" in result:
        columns["pinyin"] = [syllable or "" for syllable in result["pinyin"]]
    table = Table()
    for heading in columns:
        table.add_column(heading, justify="right" if heading == "id" else "left", overflow="fold")
    for row in zip(*columns.values(), strict=True):
        table.add_row(*map(literal, row))
    console = Console()
    if "normalized" in result:
        console.print(literal(f"normalized: {result['normalized']!r}"), soft_wrap=True)
    console.print(table)


@contextmanager
def _one_line_errors() -> Iterator[None]:
    hub_log = logging.getLogger("huggingface_hub")
    level = hub_log.level
    hub_log.setLevel(logging.ERROR)  # It would report each of its retries.
    try:
        yield
    except BrokenPipeError:
        raise  # As under `| head`, which ends the command quietly.
    except (ImportError, OSError, TypeError, ValueError) as error:
        typer.echo(f"Error: {' '.join(str(error).split())}", err=True)
        raise typer.Exit(1) from None
    finally:
        hub_log.setLevel(level)
