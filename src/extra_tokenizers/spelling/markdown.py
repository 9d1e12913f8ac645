"""Which Han characters of a document are prose, by a Markdown parser.

The parser does not say where in the source a piece of text was. But Han characters are never part
of Markdown's syntax. So each run of them is replaced by a numbered marker, and the markers that
come out as text are the prose:

    source   见`代码`和[链接](地址)
    parsed   字0字`字1字`字2字[字3字](字4字)
    prose    0, 2 and 3

Markdown has more dialects than any parser knows, and what this one does not know comes out as text.
So prose is in doubt unless the parser has accounted for all of its block. Even then it may be
a tag, a slug or a diagram, so a file is rewritten only where the prose is part of a sentence.
"""

import re
from collections import UserDict
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from markdown_it.token import Token

from extra_tokenizers.pinyin.han import HAN
from extra_tokenizers.spelling import enclosed, protected
from extra_tokenizers.spelling.blocks import MARKER, BlockText
from extra_tokenizers.spelling.parsers import is_closed, parser_for

_HAN_RUN = re.compile(f"[{HAN}]+")
_LINE_END = re.compile(r"\r\n?|\n")

_SYNTAX = re.compile(r"""[`$<>{}\\=]|\][(:]|\(["']|~~~""")
"""Marks that prose hardly needs. Left over in a block's text, they are some dialect's syntax."""
_JAVASCRIPT = re.compile(r"^(?:import|export)\s", re.MULTILINE)
_FENCE_LINE = re.compile(r"^[ \t>]*+(?:`{3,}+[^`\n]*+$|~~~)", re.MULTILINE)
_FENCE_IN_LINE = re.compile("```|~~~[A-Za-z]")
_HIDDEN_HTML = re.compile(r"\s*<(?:!--|pre\b|script\b|style\b|textarea\b)", re.IGNORECASE)


class Hold(IntEnum):
    """Why a typo is only reported, and not corrected."""

    NONE = 0
    HEADING = 1
    DOUBT = 2
    """The parser has not accounted for all the marks around it."""
    FRAGMENT = 3
    """No sentence's punctuation follows it in its paragraph, list item or cell."""
    IDENTIFIER = 4
    """It is in a `#tag`, an `@name` or a link's label."""

    @property
    def is_only_in_place(self) -> bool:
        """Whether the typo is still corrected in a printed copy, which replaces nothing."""
        return self in (Hold.FRAGMENT, Hold.IDENTIFIER)


class ProseRun(NamedTuple):
    """A run of Han characters that is prose, or may be."""

    start: int
    end: int
    hold: Hold


def find_prose(text: str, is_markdown: bool) -> list[ProseRun]:
    """Return the runs of Han characters that may be prose.

    >>> text = "见`代码`和[链接](地址)。完\\n\\n设 x = 一"
    >>> {text[start:end]: hold.name for start, end, hold in find_prose(text, True)}
    {'见': 'NONE', '和': 'NONE', '链接': 'NONE', '完': 'FRAGMENT', '设': 'DOUBT', '一': 'DOUBT'}
    """
    runs: list[re.Match[str]] = []

    def mark(run: re.Match[str]) -> str:
        runs.append(run)
        return f"字{len(runs) - 1}字"

    def unmark(marked: str) -> str:
        return MARKER.sub(lambda marker: runs[int(marker[1])][0], marked)

    marked = _HAN_RUN.sub(mark, text).removeprefix("\ufeff")
    if not runs:
        return []
    walk = _Walk(marked, is_markdown, unmark)
    outside_code = enclosed.without_code_spans(_without_lines(text, walk.fences))
    is_code = _covered(len(text), enclosed.html_code(outside_code))
    other_spans = enclosed.other_languages(outside_code) if is_markdown else iter(())
    may_be_code = _covered(len(text), other_spans)
    is_identifier = _covered(len(text), protected.identifiers(text) if is_markdown else iter(()))

    prose = []
    for number, hold in sorted(walk.holds.items()):
        start, end = runs[number].span()
        if is_code[start]:
            continue
        if may_be_code[start]:
            hold = Hold.DOUBT
        elif is_identifier[start] and hold in (Hold.NONE, Hold.FRAGMENT):
            hold = Hold.IDENTIFIER
        prose.append(ProseRun(start, end, hold))
    return prose


def _without_lines(text: str, line_ranges: Sequence[Sequence[int]]) -> str:
    """Return the text with spaces in place of these lines."""
    line_starts = [0, *(match.end() for match in _LINE_END.finditer(text)), len(text)]
    parts = []
    done = 0
    for first_line, end_line in line_ranges:
        start = line_starts[first_line]
        end = line_starts[end_line]
        parts += [text[done:start], " " * (end - start)]
        done = end
    return "".join([*parts, text[done:]])


def _covered(length: int, spans: Iterator[tuple[int, int]]) -> bytearray:
    covered = bytearray(length)
    for start, end in spans:
        covered[start:end] = b"\1" * (end - start)
    return covered


class _References(UserDict[str, Any]):
    """The link definitions. A label and its use have different markers, so go by the real text."""

    def __init__(self, unmark: Callable[[str], str]) -> None:
        super().__init__()
        self._unmark = unmark

    def __getitem__(self, label: str) -> Any:
        return self.data[self._unmark(label)]

    def __setitem__(self, label: str, value: Any) -> None:
        self.data[self._unmark(label)] = value

    def __contains__(self, label: object) -> bool:
        return self._unmark(str(label)) in self.data


class _Walk:
    """Goes through a document's blocks."""

    def __init__(self, marked: str, is_markdown: bool, unmark: Callable[[str], str]) -> None:
        self.holds: dict[int, Hold] = {}
        """By the number of each marker that may be prose."""
        self._parser = parser_for(is_markdown)
        self._environment: dict[str, Any] = {"references": _References(unmark)}
        self._lost_track = False
        """After a fence mark that the parser has missed, code and prose may have changed places."""
        tokens = self._parser.parse(marked, self._environment)
        self.fences = [token.map for token in tokens if token.type == "fence" and token.map]
        """The first line of each, and the line after it."""
        if is_markdown:
            self._read_markdown(tokens, _LINE_END.split(marked))
        else:
            self._read_plain_text(tokens)

    def _read_plain_text(self, tokens: list[Token]) -> None:
        """Read each line alone. Only a stray backtick puts one in doubt."""
        for token in tokens:
            for line in token.content.split("\n") if token.type == "inline" else ():
                inline = self._parse_inline(line)
                is_doubtful = any("`" in text for text in inline.leftover)
                self.holds |= dict.fromkeys(inline.prose, Hold.DOUBT if is_doubtful else Hold.NONE)

    def _read_markdown(self, tokens: list[Token], lines: list[str]) -> None:
        in_heading = False
        row_prose = None
        for token in tokens:
            if token.type in ("heading_open", "heading_close"):
                in_heading = token.type == "heading_open"
            elif token.type == "tr_open" and token.map:
                # Other dialects let a code span hold a `|`, so it must be prose to them as well.
                row_prose = self._parse_inline(lines[token.map[0]]).prose
            elif token.type == "tr_close":
                row_prose = None
            elif token.type in ("inline", "html_block"):
                inline = self._parse_inline(token.content)
                self._lost_track |= _has_missed_fence(token, inline)
                is_doubtful = self._lost_track or _has_unknown_syntax(token, inline)
                for number in inline.prose:
                    if is_doubtful or (row_prose is not None and number not in row_prose):
                        self.holds[number] = Hold.DOUBT
                    elif in_heading:
                        self.holds[number] = Hold.HEADING
                    elif number in inline.in_sentences:
                        self.holds[number] = Hold.NONE
                    else:
                        self.holds[number] = Hold.FRAGMENT
            else:
                self._lost_track |= _ends_in_wrong_place(token)

    def _parse_inline(self, source: str) -> BlockText:
        inline = BlockText()
        inline.read(self._parser.inline.parse(source, self._parser, self._environment, []))
        return inline


def _has_unknown_syntax(block: Token, inline: BlockText) -> bool:
    is_javascript = _JAVASCRIPT.search(block.content) is not None
    return is_javascript or inline.has_false_math or inline.has_left(_SYNTAX)


def _has_missed_fence(block: Token, inline: BlockText) -> bool:
    """Return whether a block of text opens a fence or JavaScript that goes on after it."""
    source = block.content
    if inline.has_left(_FENCE_IN_LINE):
        return True
    if _FENCE_LINE.search(source) and not _HIDDEN_HTML.match(source):
        return True
    if not _JAVASCRIPT.search(source):
        return False
    opened = sum(map(source.count, "([")) - sum(map(source.count, ")]"))
    return opened > 0 or source.count("`") % 2 == 1 or source.endswith(("=", ",", "+"))


def _ends_in_wrong_place(block: Token) -> bool:
    """Return whether a block of code or math has a fence mark that its writer meant otherwise."""
    if block.type == "fence":
        inner_opening = re.search(rf"(?m)^ {{0,3}}{block.markup}[A-Za-z]", block.content)
        return not is_closed(block) or inner_opening is not None
    if block.type == "code_block":
        return len(_FENCE_LINE.findall(block.content)) % 2 == 1
    return block.type.startswith("math") and _FENCE_LINE.search(block.content) is not None
