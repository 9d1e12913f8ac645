"""The two parsers: one for Markdown files, and a more reluctant one for any other text."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, fence, reference
from markdown_it.token import Token
from mdit_py_plugins.dollarmath.index import dollarmath_plugin
from mdit_py_plugins.footnote.index import footnote_plugin
from mdit_py_plugins.front_matter.index import front_matter_plugin

# A row of tildes, or marks before Chinese, are decoration.
_PLAIN_FENCE = re.compile(r"(`{3,}|~~~)[ \t]*(?:[A-Za-z{]|$)")
_ADDRESS_DEFINITION = re.compile(r"\[[^\]]*\]:\s*(?:[<#/]|\.\.?/|[A-Za-z][A-Za-z0-9+-]*[:/.]\S)")
# MkDocs' `!!! note "Title"`, or `???` for one that folds. The group is what follows the type.
_ADMONITION = re.compile(r'(?:!!!|\?\?\?\+?) ?[\w-]++([\w -]*+(?:".*")?)[ \t]*+$')
_ADMONITION_INDENT = 4


@cache
def parser_for(is_markdown: bool) -> MarkdownIt:
    """Return a parser that finds the blocks. Their content is left for `parser.inline`."""
    parser = MarkdownIt("commonmark", {"store_labels": True, "maxNesting": 100})
    # $5 or $10 is no math.
    parser.use(dollarmath_plugin, allow_digits=False, double_inline=True, allow_blank_lines=False)
    parser.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True)
    parser.core.ruler.disable(["inline", "text_join"])
    parser.disable("entity")  # One could spell a marker.
    # By default a link to `file:` or `javascript:` would be read as text.
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    interrupts = ["paragraph", "reference", "blockquote", "list"]
    if is_markdown:
        parser.block.ruler.before("table", "admonition", _admonition, {"alt": interrupts})
        return parser.use(front_matter_plugin).enable("table")
    # Chinese paragraphs are often indented, and one tag must not take the following lines along.
    parser.disable(["code", "html_block"])
    parser.block.ruler.at("fence", _closed_fence, {"alt": interrupts})
    parser.block.ruler.at("reference", _definition_of_address)
    return parser


def is_closed(fence_token: Token) -> bool:
    """Return whether a fence ends with its mark, and not just with its text or its list."""
    assert fence_token.map
    first_line, end_line = fence_token.map
    content = fence_token.content
    content_lines = content.count("\n") + (content[-1:] not in ("", "\n"))
    return end_line - first_line == content_lines + 2


def _admonition(state: StateBlock, line: int, end: int, interrupts: bool) -> bool:
    """Parse the indented body of an admonition as Markdown, and not as code.

    The rule of mdit-py-plugins ends the body at two empty lines, even inside a fence.
    """
    opening = _ADMONITION.match(_text_of(state, line))
    if opening is None or state.is_code_block(line):
        return False
    if interrupts:
        return True
    indent = state.sCount[line] + _ADMONITION_INDENT
    body_end = line + 1
    while body_end < end and (state.isEmpty(body_end) or state.sCount[body_end] >= indent):
        body_end += 1

    state.push("admonition_open", "div", 1)
    state.push("inline", "", 0).content = opening[1]
    outer_limits = state.blkIndent, state.lineMax
    state.blkIndent = indent
    state.lineMax = body_end
    state.md.block.tokenize(state, line + 1, body_end)
    state.blkIndent, state.lineMax = outer_limits
    state.line = body_end
    state.push("admonition_close", "div", -1)
    return True


def _closed_fence(state: StateBlock, line: int, end: int, interrupts: bool) -> bool:
    """Parse a fence only if it is closed. Tildes directly under a line are its underline."""
    text = _text_of(state, line)
    opening = _PLAIN_FENCE.match(text)
    if opening is None or (interrupts and text.strip() == "~~~"):
        return False
    # Once a mark has found no end, later ones need not read the rest of the text again.
    unclosed = state.env.setdefault("unclosed fences", set())
    key = opening[1], state.level, end
    line_before = state.line
    if key in unclosed or not fence(state, line, end, False):
        return False
    closed = is_closed(state.tokens[-1])
    if not closed and state.line >= state.lineMax:
        unclosed.add(key)
    if interrupts or not closed:  # A rule that is only asked, or declines, leaves no trace.
        state.tokens.pop()
        state.line = line_before
    return closed


def _definition_of_address(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Parse `[说明]: /help` as a link's definition, but not a chat's `[张三]: 你好`."""
    is_address = _ADDRESS_DEFINITION.match(_text_of(state, line)) is not None
    return is_address and reference(state, line, end, silent)


def _text_of(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]
