"""The `extra-tokenizers` command."""

import json
import logging
import re
import signal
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
from rich.table import Table

from extra_tokenizers import registry
from extra_tokenizers.cli.correct import correct_all, draft_of, replace, report, show as show_text
from extra_tokenizers.cli.documents import (
    STDIN,
    Document,
    check_encoding,
    check_is_not_output,
)
from extra_tokenizers.cli.search import find_files
from extra_tokenizers.cli.terminal import literal
from extra_tokenizers.cli.word_file import read_words
from extra_tokenizers.convert import folder as conversion
from extra_tokenizers.export import folder as exporting
from extra_tokenizers.spelling.corrector import DEFAULT_MODEL, SpellingCorrector
from extra_tokenizers.spelling.draft import Draft
from extra_tokenizers.spelling.terms import index_of
from extra_tokenizers.spelling.weights import THRESHOLD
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
    """Gives the function that prints a step."""
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    with _cleaning_up(), _one_line_errors(), console.status(title):
        yield console.print
    console.print(f"Wrote {folder}")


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
        encoded = tokenizer(text)
        ids = encoded["input_ids"]
        result = {"text": text, "tokens": tokenizer.convert_ids_to_tokens(ids), "input_ids": ids}
        result |= family.describe(tokenizer, text, encoded)
    if as_json:
        typer.echo(json.dumps(result, ensure_ascii=False).encode())
    else:
        _print_table(result)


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
        bool, typer.Option("--in-place", help="List the typos, and correct the files themselves.")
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
    device: Annotated[str | None, typer.Option(help="Such as cuda.")] = None,
    dtype: Annotated[
        _Dtype | None, typer.Option(help="The default is that of the model's weights.")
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
    with _one_line_errors(2 if check or in_place else 1):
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
    raise typer.Exit(_check_files(corrector, parse, paths, words, encoding, in_place))


def _read_to_show(path: str, encoding: str) -> Iterator[Document]:
    """A whole file, or each line as soon as it is typed."""
    if path == STDIN and sys.stdin.isatty():
        for line in sys.stdin.buffer:
            yield Document.decode(STDIN, line, encoding)
    else:
        yield Document.read(path, encoding)


def _check_files(
    corrector: SpellingCorrector,
    parse: Callable[[Document], Draft],
    named: list[str],
    words_file: Path | None,
    encoding: str,
    in_place: bool,
) -> int:
    """List the files' typos, and return the exit status. An error in one stops no other."""
    failures: list[typer.Exit] = []
    paths: list[str] = []
    for path in named:
        with _going_on(failures):
            is_folder = path != STDIN and Path(path).is_dir()
            paths += map(str, find_files(Path(path))) if is_folder else [path]
    drafts: dict[Path, tuple[Document, Draft]] = {}
    for path in paths:
        with _going_on(failures):
            # A file that is named twice, or through a link, must not count twice.
            if Path(path).resolve() not in drafts and not _is_same_file(path, words_file):
                check_is_not_output(path)
                document = Document.read(path, encoding)
                drafts[Path(path).resolve()] = document, parse(document)
    with _one_line_errors(2):
        results = correct_all(corrector, list(drafts.values()))

    if in_place:  # Before any report, so that a closed pipe leaves no file uncorrected.
        named_files = {Path(path).resolve() for path in named}
        for index, (file, result) in enumerate(zip(drafts, results, strict=True)):
            if not (result.document.is_markdown or file in named_files):
                results[index] = result.as_not_named()
            with _cleaning_up(), _going_on(failures):
                replace(results[index])
    for result in results:
        report(result)
    if failures:
        return 2
    has_typos = any(result.edits or result.left for result in results)
    return int(has_typos and not in_place)


def _is_same_file(path: str, other: Path | None) -> bool:
    return other is not None and path != STDIN and other.samefile(path)


@contextmanager
def _going_on(failures: list[typer.Exit]) -> Iterator[None]:
    """Print an error, note it, and go on after the block."""
    try:
        with _one_line_errors():
            yield
    except typer.Exit as failure:
        failures.append(failure)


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
def _cleaning_up() -> Iterator[None]:
    """Being terminated removes unfinished files, as Ctrl-C does."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def _one_line_errors(status: int = 1) -> Iterator[None]:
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
