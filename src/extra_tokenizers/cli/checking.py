"""A run of `--check` or `--in-place`: which files are read, and which of them are written."""

from collections.abc import Callable
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import typer

from extra_tokenizers.cli import replacing
from extra_tokenizers.cli.asking import Questions
from extra_tokenizers.cli.correct import Result, correct_all, report
from extra_tokenizers.cli.documents import (
    MARKDOWN_SUFFIXES,
    STDIN,
    TEXT_SUFFIX,
    Document,
    check_is_not_output,
)
from extra_tokenizers.cli.errors import Failures, cleaning_up, one_line_errors
from extra_tokenizers.cli.file_search import find_files
from extra_tokenizers.cli.terminal import escaped
from extra_tokenizers.spelling.corrector import SpellingCorrector
from extra_tokenizers.spelling.draft import Draft

_ERROR_STATUS = 2
_INTERRUPTED_STATUS = 130  # As a shell reports Ctrl-C.


class Mode(Enum):
    """What is done with the typos, besides listing them."""

    REPORT = auto()
    ASK = auto()
    WRITE = auto()


class _Files(NamedTuple):
    """The files of a run. The sets hold resolved paths."""

    paths: list[str]
    named: set[Path]
    maybe_ignored: set[Path]
    """Those that were found in a folder for which git could not say what it ignores."""

    def reason_not_to_write(self, document: Document) -> str | None:
        """Return why a file is only reported on, whatever a person might answer."""
        path = Path(document.path)
        target = path.resolve()  # A link's name says nothing of the file that would be written.
        suffixes = {path.suffix.lower(), target.suffix.lower()}
        is_text = suffixes == {TEXT_SUFFIX}
        if not (is_text or suffixes.issubset(MARKDOWN_SUFFIXES)):
            return "only Markdown and .txt files are written"
        if target in self.named:
            return None
        if is_text:
            return "a .txt file may be data, so name it to have it corrected"
        if target in self.maybe_ignored:
            return "git may ignore this file, so name it to have it corrected"
        return None


def check_files(
    corrector: SpellingCorrector,
    parse: Callable[[Document], Draft],
    named: list[str],
    words_file: Path | None,
    encoding: str,
    mode: Mode,
) -> int:
    """List the typos of these files and folders, correct any, and return the exit status."""
    failures = Failures()
    files = _find(named, failures)
    drafts: dict[Path, tuple[Document, Draft]] = {}
    for path in files.paths:
        with failures.going_on():
            # A file that is named twice, or through a link, must not count twice.
            if Path(path).resolve() not in drafts and not _is_same_file(path, words_file):
                check_is_not_output(path)
                document = Document.read(path, encoding)
                drafts[Path(path).resolve()] = document, parse(document)
    in_place = mode is not Mode.REPORT
    with one_line_errors(_ERROR_STATUS):
        results = correct_all(corrector, list(drafts.values()), in_place)

    questions = Questions() if mode is Mode.ASK else None
    if in_place:  # Before any report, so that a closed pipe leaves no file uncorrected.
        results = [_write(result, files, questions, failures) for result in results]
    for result in results:
        report(result)

    if failures.count:
        return _ERROR_STATUS
    if questions and questions.was_interrupted:
        return _INTERRUPTED_STATUS
    has_typos = any(result.typos for result in results)
    return int(has_typos and not in_place)


def _find(named: list[str], failures: Failures) -> _Files:
    """Collect the files that are named, and those in the folders that are named."""
    files = _Files([], set(), set())
    for path in named:
        with failures.going_on():
            if path == STDIN or not Path(path).is_dir():
                files.paths.append(path)
                files.named.add(Path(path).resolve())
                continue
            search = find_files(Path(path))
            files.paths.extend(map(str, search.files))
            if search.git_error:
                files.maybe_ignored.update(file.resolve() for file in search.files)
                warning = (
                    f"Warning: git's ignore rules were not applied in {path}, so files that were "
                    f"only found there are checked but not written. {search.git_error}"
                )
                typer.echo(escaped(warning).encode(errors="backslashreplace"), err=True)
    return files


def _is_same_file(path: str, other: Path | None) -> bool:
    return other is not None and path != STDIN and other.samefile(path)


def _write(
    result: Result, files: _Files, questions: Questions | None, failures: Failures
) -> Result:
    """Correct one file, and return its typos with the reason for each that was left."""
    document = result.document
    reason = files.reason_not_to_write(document)
    if reason:
        return _all_left(result, reason)
    assert document.status
    path = Path(document.path)
    with cleaning_up(), failures.going_on():
        if questions and result.typos:
            if not questions.are_over:  # Nobody should answer for a file that is then refused.
                replacing.check_may_replace(path, document.status)
            result = questions.ask_about(result)
        if result.edits:
            replacing.replace(path, document.with_edits(result.edits), document.status)
        return result
    return _all_left(result, "the file could not be written")


def _all_left(result: Result, reason: str) -> Result:
    return Result(result.document, [typo.left(reason) for typo in result.typos])
