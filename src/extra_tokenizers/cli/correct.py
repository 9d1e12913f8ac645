"""Finding the typos of documents, and printing them or the corrected text."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import typer
from rich.console import Console
from rich.progress import Progress as ProgressBar
from rich.text import Text

from extra_tokenizers.cli.documents import Document
from extra_tokenizers.cli.terminal import escaped, literal
from extra_tokenizers.spelling.blocks import SENTENCE_PUNCTUATION
from extra_tokenizers.spelling.corrector import Progress, SpellingCorrector
from extra_tokenizers.spelling.draft import Draft, Edit
from extra_tokenizers.spelling.markdown import Hold
from extra_tokenizers.spelling.terms import Words

_CONTEXT_CHARS = 12
_LEFT_BECAUSE = {
    Hold.NONE: "",
    Hold.HEADING: "it is in a heading, and links to it would break",
    Hold.DOUBT: "the marks around it may make it code",
    Hold.FRAGMENT: f"none of {SENTENCE_PUNCTUATION} follows it, so it may not be in a sentence",
    Hold.IDENTIFIER: "it is in a #tag, an @name or a link's label",
}


class Typo(NamedTuple):
    """An edit that the corrector proposes."""

    edit: Edit
    left_because: str = ""
    """Why the edit is only reported. It is empty if the edit is made."""

    def left(self, reason: str) -> "Typo":
        """Return this typo as one that is only reported. If it has a reason already, that stays."""
        return Typo(self.edit, self.left_because or reason)


class Result(NamedTuple):
    """A document, and its typos in order."""

    document: Document
    typos: list[Typo]

    @property
    def edits(self) -> list[Edit]:
        """The edits that are made."""
        return [typo.edit for typo in self.typos if not typo.left_because]


def draft_of(document: Document, keep: Words, words: Words) -> Draft:
    """Parse a document, and name it in any error."""
    try:
        return Draft(document.text, keep, words, document.is_markdown)
    except Exception as error:  # Whatever a parser fails on, the other files must go on.
        raise ValueError(f"{document.name} could not be parsed, and is left: {error!r}") from error


def correct_all(
    corrector: SpellingCorrector, drafts: list[tuple[Document, Draft]], in_place: bool = False
) -> list[Result]:
    """Find each document's typos. A spelling that recurs is counted over all the documents."""
    with _progress_bar() as progress:
        corrector._correct([[draft for _, draft in drafts]], corrector.threshold, progress)
    results = []
    for document, draft in drafts:
        typos = []
        for edit, hold in draft.edits():
            if document.can_hold(edit):
                is_held = in_place or not hold.is_only_in_place
                typos.append(Typo(edit, _LEFT_BECAUSE[hold] if is_held else ""))
        results.append(Result(document, typos))
    return results


@contextmanager
def _progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    with ProgressBar(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Correcting", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def report(result: Result) -> None:
    """Print where each typo is. A terminal also gets the words around it."""
    document = result.document
    for typo in result.typos:
        description = describe(document, typo)
        if sys.stdout.isatty():
            context = in_context(document, typo.edit, _CONTEXT_CHARS)
            shown = Text.assemble(literal(description), "  ", context)
            Console(soft_wrap=True).print(shown)
        else:
            typer.echo(escaped(description).encode(errors="backslashreplace"))


def show(result: Result, as_json: bool) -> None:
    """Print the corrected text. The typos that are left go to standard error."""
    document = result.document
    for typo in result.typos:
        if typo.left_because:
            description = escaped(describe(document, typo))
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
    """Yield each line with its edits, whose `start` then counts within the line."""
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


def describe(document: Document, typo: Typo) -> str:
    """Return a typo's line of the report, such as `a.md:1:4: 心 -> 兴 (0.95)`."""
    edit = typo.edit
    index = document.line_index(edit["start"])
    line_start, _ = document.lines[index]
    place = f"{document.name}:{index + 1}:{edit['start'] - line_start + 1}"
    reason = f" left for you: {typo.left_because}" if typo.left_because else ""
    return f"{place}: {edit['old']} -> {edit['new']} ({edit['score']:.2f}){reason}"


def in_context(document: Document, edit: Edit, margin: int) -> Text:
    """Return the marked typo, with up to `margin` characters of its line on each side."""
    position = edit["start"]
    line_start, line_end = document.lines[document.line_index(position)]
    start = max(line_start, position - margin)
    end = min(line_end, position + 1 + margin)
    return _highlighted(document.text[start:end], [position - start], "red")


def _highlighted(text: str, positions: list[int], colour: str) -> Text:
    """Mark the characters at these positions.

    >>> _highlighted("abc", [1], "green").markup
    'a[bold reverse green]b[/bold reverse green]c'
    """
    parts = []
    done = 0
    for position in positions:
        parts += [literal(text[done:position]), literal(text[position], f"bold reverse {colour}")]
        done = position + 1
    return Text.assemble(*parts, literal(text[done:]))
