"""Which Han characters of a document are prose, by a Markdown parser.

The parser does not say where in the source a piece of text was. But Han characters are never part
of Markdown's syntax. So each run of them is replaced by a numbered marker, and the markers that
come out as text are the prose:

    source   见`代码`和[链接](地址)
    parsed   字0字`字1字`字2字[字3字](字4字)
    prose    0, 2 and 3
"""

import re
from collections import UserDict
from collections.abc import Callable, Sequence
from functools import cache
from html.parser import HTMLParser
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, fence
from markdown_it.token import Token
from mdit_py_plugins.dollarmath.index import dollarmath_plugin
from mdit_py_plugins.footnote.index import footnote_plugin
from mdit_py_plugins.front_matter.index import front_matter_plugin

from extra_tokenizers.pinyin.han import HAN

_HAN_RUN = re.compile(f"[{HAN}]+")
_MARKER = re.compile("字([0-9]+)字")
_CODE_ELEMENTS = {"code", "kbd", "pre", "samp", "script", "style", "textarea", "tt", "var"}


class ProseRun(NamedTuple):
    """A run of Han characters that is prose."""

    start: int
    end: int
    in_heading: bool


def find_prose(text: str, is_markdown: bool) -> list[ProseRun]:
    """The runs of Han characters that are prose. Only in Markdown is an indented block code.

    >>> text = "见`代码`和[链接](地址)"
    >>> [text[start:end] for start, end, _ in find_prose(text, True)]
    ['见', '和', '链接']
    """
    runs: list[re.Match[str]] = []

    def mark(run: re.Match[str]) -> str:
        runs.append(run)
        return f"字{len(runs) - 1}字"

    def unmark(marked: str) -> str:
        return _MARKER.sub(lambda marker: runs[int(marker[1])][0], marked)

    marked = _HAN_RUN.sub(mark, text).removeprefix("\ufeff")
    if not runs:
        return []
    walk = _Walk(_parser(is_markdown), unmark)
    walk.read_document(marked)
    return [ProseRun(*runs[number].span(), walk.prose[number]) for number in sorted(walk.prose)]


@cache
def _parser(is_markdown: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"store_labels": True, "maxNesting": 100})
    parser.use(front_matter_plugin)
    parser.use(dollarmath_plugin, allow_digits=False, double_inline=True)  # $5 or $10 is no math.
    parser.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True)
    parser.disable("entity")  # One could spell a marker.
    # By default a link to `file:` or `javascript:` would be read as text.
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    if not is_markdown:
        parser.disable("code")  # Chinese paragraphs are often indented.
        interrupts = ["paragraph", "reference", "blockquote", "list"]
        parser.block.ruler.at("fence", _fence_but_no_underline, {"alt": interrupts})
    return parser


def _fence_but_no_underline(state: StateBlock, line: int, end: int, interrupts: bool) -> bool:
    """Tildes directly under a line of text underline it, as in reStructuredText."""
    is_tildes = not state.src[state.bMarks[line] : state.eMarks[line]].strip(" \t~")
    return not (interrupts and is_tildes) and fence(state, line, end, interrupts)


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


class _Walk(HTMLParser):
    """Goes through the parser's tokens, and through the HTML among them."""

    def __init__(self, parser: MarkdownIt, unmark: Callable[[str], str]) -> None:
        super().__init__(convert_charrefs=False)
        self.prose: dict[int, bool] = {}
        """By the number of a marker, whether it is in a heading."""
        self._parser = parser
        self._environment = {"references": _References(unmark)}
        self._in_heading = False
        self._open_code: list[str] = []

    def read_document(self, marked: str) -> None:
        for token in self._parser.parse(marked, self._environment):
            if token.type in ("heading_open", "heading_close"):
                self._in_heading = token.type == "heading_open"
            elif token.type == "html_block":
                self._read_html(token.content)
            elif token.type == "inline":
                open_before = len(self._open_code)
                self._read_inline(token.children or [])
                del self._open_code[open_before:]  # An unclosed <code> ends with its paragraph.

    def _read_inline(self, tokens: Sequence[Token], hidden: frozenset[str] = frozenset()) -> None:
        """`hidden` has the markers of the link label that these tokens are in."""
        in_label = hidden
        in_autolink = False
        for token in tokens:
            # In `[text]` and `[text][]`, the text is also the label that finds the definition.
            label = frozenset(_MARKER.findall(token.meta.get("label", "")))
            if token.type in ("link_open", "link_close"):
                in_autolink = token.type == "link_open" and token.markup == "autolink"
                in_label = hidden | label
            elif token.type == "image":
                self._read_inline(token.children or [], in_label | label)
            elif token.type == "html_inline":
                self._read_html(token.content)
            elif token.type == "text" and not (in_autolink or self._open_code):
                for number in set(_MARKER.findall(token.content)) - in_label:
                    self.prose[int(number)] = self._in_heading

    def _read_html(self, html: str) -> None:
        self.feed(html)
        self.reset()  # This drops an unfinished tag or comment, which is no prose.

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _CODE_ELEMENTS:
            self._open_code.append(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag in self._open_code:
            self._open_code.remove(tag)

    def handle_data(self, data: str) -> None:
        """People write code spans and links inside HTML too."""
        (inline,) = self._parser.parseInline(data, self._environment)
        self._read_inline([token for token in inline.children or [] if token.type != "html_inline"])
