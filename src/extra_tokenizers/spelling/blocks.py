"""What the parser makes of the text of one block: a paragraph, a cell, some HTML or a line.

Each run of Han characters has been replaced by a numbered marker, as `markdown.py` explains.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from markdown_it.common.html_blocks import block_names
from markdown_it.token import Token

from extra_tokenizers.spelling.enclosed import CODE_ELEMENTS

MARKER = re.compile("字([0-9]+)字")
SENTENCE_PUNCTUATION = "，。！？；："

_MARKER_OR_PUNCTUATION = re.compile(f"{MARKER.pattern}|[{SENTENCE_PUNCTUATION}]")
_SYNTAX_IN_MATH = re.compile(r"`|~~~|\]\(|</?[a-z]+>")
"""These show that a stray dollar sign has paired up with one in code."""
_LATEX_ESCAPES = (r"\(", r"\)", r"\[", r"\]")
_HTML_TAG = re.compile("<(/?)([A-Za-z]+[1-6]?)(?![A-Za-z0-9-])")
_STARTS_OTHER_BLOCK = re.compile(r":::|[A-Za-z][\w-]*+:\s", re.ASCII)
"""In some dialects, a line such as `:::` or `Summary: …` does not continue the line above it."""


@dataclass
class BlockText:
    """The markers that are prose in one block, and the text that the parser has left over."""

    prose: set[int] = field(default_factory=set)
    """The numbers of the markers that come out as text."""
    in_sentences: set[int] = field(default_factory=set)
    """The numbers of the markers that a sentence's punctuation follows, in the same paragraph."""
    leftover: list[str] = field(default_factory=list)
    """All that comes out as text, and the escapes that are LaTeX's syntax too."""
    has_false_math: bool = False
    _open_code: list[str] = field(default_factory=list)
    _since_punctuation: list[int] = field(default_factory=list)

    def read(self, tokens: Sequence[Token], hidden: frozenset[str] = frozenset()) -> None:
        """Take in inline tokens. `hidden` has the markers of the link label that they are in."""
        in_label = hidden
        in_autolink = False
        starts_line = False
        for token in tokens:
            if starts_line and _STARTS_OTHER_BLOCK.match(token.content):
                self._since_punctuation.clear()
            starts_line = token.type in ("softbreak", "hardbreak")
            # In `[text]` and `[text][]`, the text is also the label that finds the definition.
            label = frozenset(MARKER.findall(token.meta.get("label", "")))
            if token.type in ("link_open", "link_close"):
                in_autolink = token.type == "link_open" and token.markup == "autolink"
                in_label = hidden | label
            elif token.type == "image":
                self.read(token.children or [], in_label | label)
            elif token.type == "html_inline":
                self._read_tag(token.content)
            elif in_autolink or self._open_code:
                continue
            elif token.type == "text":
                self._read_text(token.content, in_label)
            elif token.type == "text_special" and token.markup.startswith(_LATEX_ESCAPES):
                self.leftover.append(token.markup)
            elif token.type == "text_special" and token.content.startswith("\\"):
                self.leftover.append(token.content)  # A backslash that escapes nothing.
            elif token.type.startswith("math") and _SYNTAX_IN_MATH.search(token.content):
                self.has_false_math = True

    def has_left(self, marks: re.Pattern[str]) -> bool:
        """Return whether the parser has taken any of these marks for plain text."""
        return any(map(marks.search, self.leftover))

    def _read_text(self, text: str, in_label: frozenset[str]) -> None:
        self.leftover.append(text)
        for match in _MARKER_OR_PUNCTUATION.finditer(text):
            number = match[1]
            if number is None:
                self.in_sentences.update(self._since_punctuation)
                self._since_punctuation.clear()
            elif number not in in_label:
                self.prose.add(int(number))
                self._since_punctuation.append(int(number))

    def _read_tag(self, html: str) -> None:
        tag = _HTML_TAG.match(html)
        if tag is None:
            return
        is_closing = bool(tag[1])
        name = tag[2].lower()
        if name in block_names:  # A tag such as `<p>`, `</td>` or `</div>` ends a paragraph.
            self._since_punctuation.clear()
        elif name in CODE_ELEMENTS and not is_closing:
            self._open_code.append(name)
        elif name in self._open_code:
            self._open_code.remove(name)
