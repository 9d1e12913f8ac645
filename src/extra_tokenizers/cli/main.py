"""The subcommands of `extra-tokenizers` and their options. Other modules do the work."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import transformers
import typer
from rich.console import Console

from extra_tokenizers.cli.checking import Mode, check_files
from extra_tokenizers.cli.correct import correct_all, draft_of, show as show_text
from extra_tokenizers.cli.documents import (
    STDIN,
    Document,
    check_encoding,
    check_is_not_output,
)
from extra_tokenizers.cli.errors import cleaning_up, one_line_errors
from extra_tokenizers.cli.token_table import describe, print_table
from extra_tokenizers.cli.word_file import read_words
from extra_tokenizers.convert import conversion, families
from extra_tokenizers.export import steps as exporting
from extra_tokenizers.spelling.corrector import DEFAULT_MODEL, SpellingCorrector
from extra_tokenizers.spelling.evidence import THRESHOLD
from extra_tokenizers.spelling.terms import index_of
from extra_tokenizers.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class _Dtype(StrEnum):
    float32 = "float32"
    bfloat16 = "bfloat16"
    float16 = "float16"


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
    """Correct Chinese spelling. Convert, export and inspect checkpoints."""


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
            help="Such as text-classification or token-classification.",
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
    with _writing_folder("Converting", dest) as report_step:
        names = [name.strip() for listed in labels or () for name in listed.split(",")]
        options = {"task": task, "labels": names, "from_bert": from_bert, "fonts": fonts or ()}
        conversion.convert(source, dest, report_step, base, **options)


@app.command(short_help="Write an ONNX folder that other runtimes take for BERT.")
def export(
    checkpoint: Annotated[str, typer.Argument(help="ChineseBERT or BERT: a folder or a Hub name.")],
    out: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    int8: Annotated[
        bool, typer.Option("--int8", help="Also write a quantized model, which is faster.")
    ] = False,
    check_on: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Compare with torch on these texts too, one on each line."
        ),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(
            "--task",
            metavar="TASK",
            help="Such as feature-extraction. The default is the one that the model was saved for.",
        ),
    ] = None,
) -> None:
    """Write a folder that ONNX Runtime, transformers.js and the like serve as plain BERT."""
    transformers.logging.disable_progress_bar()  # It would fight with the status line.
    with _writing_folder("Exporting", out) as report_step:
        exporting.export(checkpoint, out, report_step, task, int8, check_on)


@contextmanager
def _writing_folder(title: str, folder: Path) -> Iterator[Callable[[str], None]]:
    """Show a status line while a folder is written, and give the function that prints a step."""
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    with cleaning_up(), one_line_errors(), console.status(title):
        yield console.print
    console.print(f"Wrote {folder}")


@app.command(short_help="Print a text's tokens, with pinyin or normalized.")
def show(
    checkpoint: Annotated[str, typer.Argument(help="A folder or a Hub name.")],
    text: Annotated[str, typer.Argument(help="The text to tokenize.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """Print a text's tokens and ids, with its pinyin or its normalized form."""
    with one_line_errors():
        family, _ = families.recognize(checkpoint)
        result = describe(family.tokenizer.from_pretrained(checkpoint), text)
    if as_json:
        typer.echo(json.dumps(result, ensure_ascii=False).encode())
    else:
        print_table(result)


@app.command(short_help="Correct the spelling of Chinese text.")
def correct(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE]...",
            help="The default is standard input. Several, or folders, need --check or --in-place.",
        ),
    ] = None,
    check: Annotated[
        bool,
        typer.Option("--check", help="Only list the typos. Exit with 1 if any, and 2 on an error."),
    ] = False,
    in_place: Annotated[
        bool,
        typer.Option(
            "--in-place",
            help="Correct Markdown files, and .txt files that you name. On a terminal, ask first.",
        ),
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="With --in-place: ask no questions.")
    ] = False,
    model: Annotated[
        str,
        typer.Option(help="A Chinese masked language model or its export: a folder or a Hub name."),
    ] = DEFAULT_MODEL,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,...", help="Words inside which nothing changes."),
    ] = None,
    words: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Your terms in UTF-8, one on each line. A line may also be wrong->right.",
        ),
    ] = None,
    threshold: Annotated[
        float, typer.Option(min=0, max=1, help="The score that an edit must pass.")
    ] = THRESHOLD,
    device: Annotated[
        str | None, typer.Option(help="Such as cpu or cuda:1. The default is a GPU, if any.")
    ] = None,
    dtype: Annotated[
        _Dtype | None,
        typer.Option(help="The default is bfloat16 on a CPU that has it, or else the weights'."),
    ] = None,
    quantized: Annotated[
        bool | None, typer.Option(help="For an export: whether to run its int8 model, if any.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="Of the files, such as gbk or big5.")] = "utf-8",
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each line with its edits, as JSON.")
    ] = False,
) -> None:
    """Print a file, or standard input, with its typos corrected."""
    paths = files or [STDIN]
    _check_usage(paths, check, in_place, as_json)
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    with one_line_errors(2 if check or in_place else 1):
        encoding = check_encoding(encoding)
        for path in paths:
            check_is_not_output(path)
        kept = [word.strip() for listed in keep or () for word in re.split("[,，、]", listed)]
        terms = index_of(read_words(words) if words else None, "words")
        options: dict[str, Any] = {"threshold": threshold, "device": device}
        if dtype:
            options["dtype"] = dtype.value
        if quantized is not None:
            options["quantized"] = quantized
        corrector = SpellingCorrector.from_pretrained(model, **options)
        parse = partial(draft_of, keep=index_of(kept, "keep"), words=terms)
        if not (check or in_place):
            for document in _read_to_show(paths[0], encoding):
                (result,) = correct_all(corrector, [(document, parse(document))])
                show_text(result, as_json)
            return
    mode = _mode_of(in_place, yes)
    raise typer.Exit(check_files(corrector, parse, paths, words, encoding, mode))


def _mode_of(in_place: bool, yes: bool) -> Mode:
    if not in_place:
        return Mode.REPORT
    has_terminal = sys.stdin is not None and sys.stdin.isatty()
    return Mode.ASK if has_terminal and not yes else Mode.WRITE


def _read_to_show(path: str, encoding: str) -> Iterator[Document]:
    """Yield a whole file, or each line as soon as it is typed."""
    if path == STDIN and sys.stdin.isatty():
        for line in sys.stdin.buffer:
            yield Document.decode(STDIN, line, encoding)
    else:
        yield Document.read(path, encoding)


def _check_usage(paths: list[str], check: bool, in_place: bool, as_json: bool) -> None:
    if check + in_place + as_json > 1:
        raise typer.BadParameter("Choose one of --check, --in-place and --json.")
    if in_place and STDIN in paths:
        raise typer.BadParameter("--in-place needs files, not standard input.")
    if not (check or in_place):
        if len(paths) > 1 or (paths != [STDIN] and Path(paths[0]).is_dir()):
            raise typer.BadParameter("Several files, or a folder, need --check or --in-place.")
        if paths != [STDIN] and not Path(paths[0]).exists():
            raise typer.BadParameter(f"There is no file {paths[0]!r}.")
