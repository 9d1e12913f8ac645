"""What `extra-tokenizers correct` does with files: print them, list their typos, or fix them."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import typer
from rich.console import Console
from rich.progress import Progress as ProgressBar
from rich.text import Text

from extra_tokenizers.cli import replacing
from extra_tokenizers.cli.documents import Document
from extra_tokenizers.cli.terminal import escaped, literal
from extra_tokenizers.spelling.corrector import Progress, SpellingCorrector
from extra_tokenizers.spelling.draft import Draft, Edit
from extra_tokenizers.spelling.markdown import Hold
from extra_tokenizers.spelling.terms import Words

_CONTEXT_CHARS = 12
_LEFT_BECAUSE = {
    Hold.HEADING: " in a heading, left for you: links to it would break",
    Hold.DOUBT: " left for you: the marks around it may make it code",
}
_NOT_NAMED = " left for you: a .txt file may be data, so name it to have it corrected"


class Result(NamedTuple):
    """A document and its typos."""

    document: Document
    edits: list[Edit]
    left: list[tuple[Edit, str]]
    """These are reported, with the reason why they are not made."""

    def as_not_named(self) -> "Result":
        """The result for a `.txt` file that a search has found, which is never written."""
        return Result(self.document, [], [*self.left, *((edit, _NOT_NAMED) for edit in self.edits)])


def draft_of(document: Document, keep: Words, words: Words) -> Draft:
    """The document, parsed."""
    try:
        return Draft(document.text, keep, words, document.is_markdown)
    except Exception as error:  # Whatever a parser fails on, the other files must go on.
        raise ValueError(f"{document.name} could not be parsed, and is left: {error!r}") from error


def correct_all(corrector: SpellingCorrector, drafts: list[tuple[Document, Draft]]) -> list[Result]:
    """Each document's typos. A spelling that recurs is counted over all of them."""
    with _progress_bar() as progress:
        corrector._correct([[draft for _, draft in drafts]], corrector.threshold, progress)
    results = []
    for document, draft in drafts:
        result = Result(document, [], [])
        for edit, hold in draft.edits():
            if not document.can_hold(edit):
                continue
            if hold:
                result.left.append((edit, _LEFT_BECAUSE[hold]))
            else:
                result.edits.append(edit)
        results.append(result)
    return results


@contextmanager
def _progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    with ProgressBar(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Correcting", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def replace(result: Result) -> None:
    """Make the edits in the file itself."""
    document = result.document
    assert document.status
    if result.edits:
        replacing.replace(Path(document.path), document.with_edits(result.edits), document.status)


def report(result: Result) -> None:
    """Print where each typo is. A terminal also gets the words around it."""
    document = result.document
    reasons = [(edit, "") for edit in result.edits] + result.left
    for edit, reason in sorted(reasons, key=lambda pair: pair[0]["start"]):
        description = _describe(document, edit) + reason
        if sys.stdout.isatty():
            shown = Text.assemble(literal(description), "  ", _in_context(document, edit))
            Console(soft_wrap=True).print(shown)
        else:
            typer.echo(escaped(description).encode(errors="backslashreplace"))


def show(result: Result, as_json: bool) -> None:
    """Print the corrected text. The typos that are left go to standard error."""
    document = result.document
    for edit, reason in result.left:
        description = escaped(_describe(document, edit) + reason)
        typer.echo(description.encode(errors="backslashreplace"), err=True)
    if not (as_json or sys.stdout.isatty()):
        typer.echo(document.with_edits(result.edits), nl=False)
        return
    screen = Console(soft_wrap=True)
    for text, edits in _corrected_lines(result):
        dumped = json.dumps({"text": text, "edits": edits}, ensure_ascii=False)
        if not sys.stdout.isatty():
            typer.echo(dumped.encode())
        elif as_json:
            screen.print(literal(dumped))
        else:
            screen.print(_highlighted(text, [edit["start"] for edit in edits], "green"))


def _corrected_lines(result: Result) -> Iterator[tuple[str, list[Edit]]]:
    """Each line with its edits, whose `start` then counts within the line."""
    document = result.document
    edits_by_line = defaultdict(list)
    for edit in result.edits:
        edits_by_line[document.line_index(edit["start"])].append(edit)
    for index, (start, end) in enumerate(document.lines):
        chars = list(document.text[start:end])
        edits = [edit.copy() for edit in edits_by_line.get(index, [])]
        for edit in edits:
            edit["start"] -= start
            chars[edit["start"]] = edit["new"]
        yield "".join(chars), edits


def _describe(document: Document, edit: Edit) -> str:
    index = document.line_index(edit["start"])
    line_start, _ = document.lines[index]
    place = f"{document.name}:{index + 1}:{edit['start'] - line_start + 1}"
    return f"{place}: {edit['old']} -> {edit['new']} ({edit['score']:.2f})"


def _in_context(document: Document, edit: Edit) -> Text:
    position = edit["start"]
    line_start, line_end = document.lines[document.line_index(position)]
    start = max(line_start, position - _CONTEXT_CHARS)
    end = min(line_end, position + 1 + _CONTEXT_CHARS)
    return _highlighted(document.text[start:end], [position - start], "red")


def _highlighted(text: str, positions: list[int], colour: str) -> Text:
    """The text, with the characters at these positions marked.

    >>> _highlighted("abc", [1], "green").markup
    'a[bold reverse green]b[/bold reverse green]c'
    """
    parts = []
    done = 0
    for position in positions:
        parts += [literal(text[done:position]), literal(text[position], f"bold reverse {colour}")]
        done = position + 1
    return Text.assemble(*parts, literal(text[done:]))
