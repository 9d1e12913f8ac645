"""What lies between an opening and a closing mark, which a Markdown parser does not pair up.

A parser reads each block alone. So in

    {% highlight python %}

    print(名字)

    {% endhighlight %}

the middle block shows no sign of being code.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

CODE_ELEMENTS = ("code", "kbd", "math", "pre", "samp", "script", "style", "textarea", "tt", "var")

# In each pattern, the group `open` or `close` matches. Marks of one `name` belong together.
_CODE_TAG = re.compile(
    rf"<(?:(?P<close>/)|(?P<open>))(?P<name>{'|'.join(CODE_ELEMENTS)})(?=[\s>])", re.IGNORECASE
)
_COMMENT = re.compile(r"(?P<open><!--)|(?P<close>-->)")
_TEMPLATE_TAG = re.compile(  # Liquid's and Jinja's, and Hugo's shortcodes.
    r"(?:\{\{<|\{%)-?\s*+(?:(?P<close>end|/\s*+)|(?P<open>))(?P<name>[\w-]++)"
)
_ENVIRONMENT = re.compile(r"\\(?:(?P<open>begin)|(?P<close>end))\{(?P<name>[\w*]++)\}")
_DISPLAY_MATH = re.compile(r"(?P<open>\\\[)|(?P<close>\\\])")
_BRACE = re.compile(r"(?P<open>\{)|(?P<close>\})")
_TAG = re.compile(r"(?P<open><[A-Za-z][\w.:-]*+\s)|(?P<close>(?<![=-])>)")
_DOLLARS = re.compile(r"\$\$.*?\$\$", re.DOTALL)

_CODE_SPAN = re.compile(r"(?<!`)(`++)[^`\r\n]++\1(?!`)")
_BLANK_LINE = re.compile(r"(?:\r\n?+|\n)[ \t>]*+[\r\n]")


def without_code_spans(text: str) -> str:
    """Put spaces in place of the text's code spans, in which a mark is only mentioned."""
    return _CODE_SPAN.sub(lambda span: " " * len(span[0]), text)


def html_code(text: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of HTML's comments, and of its elements that hold code."""
    yield from _pairs(_CODE_TAG, text)
    yield from _pairs(_COMMENT, text)


def other_languages(text: str) -> Iterator[tuple[int, int]]:
    """Yield the spans that may be a template's code, LaTeX, or MDX's JavaScript."""
    yield from _pairs(_TEMPLATE_TAG, text)
    yield from _pairs(_ENVIRONMENT, text)
    yield from _pairs(_DISPLAY_MATH, text)
    # Within one block, the parser shows what these are.
    others = [
        *_pairs(_BRACE, text),
        *_pairs(_TAG, text),
        *map(re.Match.span, _DOLLARS.finditer(text)),
    ]
    yield from (span for span in others if _BLANK_LINE.search(text, *span))


def _pairs(marks: re.Pattern[str], text: str) -> list[tuple[int, int]]:
    """Find the span from each opening mark to its closing one, unless it lies inside another.

    >>> _pairs(_BRACE, "} {a{b}} {")
    [(2, 8)]
    """
    starts_by_name: dict[str, list[int]] = defaultdict(list)
    spans: list[tuple[int, int]] = []
    for mark in marks.finditer(text):
        starts = starts_by_name[mark.groupdict().get("name", "").lower()]
        if mark["open"] is not None:
            starts.append(mark.start())
        elif starts:
            start = starts.pop()
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, mark.end()))
    return spans
