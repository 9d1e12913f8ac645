"""What must stay inside prose: addresses, file paths, template tags and ignored lines."""

import re
from collections.abc import Iterator

LINE = re.compile(r"[^\r\n]+")
_IGNORE_MARK = re.compile(r"extra-tokenizers:[ \t]*ignore")
_SWITCH = re.compile(r"extra-tokenizers:[ \t]*(off|on)(?![A-Za-z])")

# A group is made atomic as `(?>…)`, since Python 3.11.2 matches a possessive group wrongly.
_TEMPLATE = re.compile(
    r"\[\[[^\[\]\r\n]*+\]\]"  # [[wiki link]]
    r"|\{%(?>(?:(?!\{%|%\}).)*)%\}"  # {% tag %}
    r"|\{\{[^{}]*+\}\}",  # {{ expression }}
    re.DOTALL,
)
_FRONT_MATTER = re.compile(
    r"\ufeff?\s*+(---|\+\+\+)[ \t]*+[\r\n]\s*+(?:[#\[]|[^\r\n:=]++[:=]).*?[\r\n]\1", re.DOTALL
)
# The parser takes such a tag for text if it has Vue's `@click=` or, outside Markdown, two lines.
_TAG_WITH_ATTRIBUTE = re.compile(r"""<[A-Za-z][\w.:-]*+\s(?=[^<>]*=["'])[^<>]*+>""")

# Chinese has no spaces, so an address or a path reaches to the nearest punctuation.
_BREAKS = r"\s\"<>|`()\[\]（）、。，：；！？…—“”‘’《》〈〉【】「」『』"
_IN_URL = f"[^{_BREAKS}]"
_IN_PATH = f"[^{_BREAKS}'*,;!?]"
_URL = re.compile(
    r"(?<![A-Za-z])(?:[A-Za-z]++://|www\.|mailto:)"
    rf"(?>(?:{_IN_URL}|\({_IN_URL}*+\)|\[{_IN_URL}*+\])+)"
)
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]++@(?:[\w-]++\.)+(?:[A-Za-z]++|\w++)")
_RUN = re.compile(rf"(?>(?:{_IN_PATH}|\({_IN_PATH}*+\)|（{_IN_PATH}*+）|[。！？](?=/))+)")
# TCP/IP, C/C++ and 2024/1/1 are words of the prose.
_WORD_WITH_SLASH = re.compile(
    r"(?<![\w+#./-])(?:[\w+#]++/[\w+#]++|\d++/\d++/\d++)(?![./-])", re.ASCII
)
# So is 和/或. These slashes are a path's.
_PATH_SLASH = re.compile(r"^/|/$|/[^/]*+/|[A-Za-z.~:]/|/[A-Za-z.]|\w\\\w|:\\")
_EXTENSION = re.compile(r"(?<=[^.])\.(?:7z|[A-Za-z][A-Za-z0-9]*+)")

# The `#` of C# starts no word. But with no spaces in Chinese, one after a Han character may.
_TAG_OR_MENTION = re.compile(f"(?<![A-Za-z0-9])[#@＃＠]{_IN_PATH}++")
_LINK_LABEL = re.compile(r"\]\[[^\[\]]*+(?=\])|\[[^\[\]]*+\]\[\]")


def find(text: str, is_markdown: bool) -> Iterator[tuple[int, int]]:
    """Yield the spans of a document in which nothing may change, whatever Markdown makes of them.

    >>> text = "见 [[页面]]，docs/说明.md和 https://a.cn/页，完"
    >>> sorted(text[start:end] for start, end in find(text, True))
    ['[[页面]]', 'docs/说明.md', 'https://a.cn/页']
    """
    front_matter = _FRONT_MATTER.match(text)
    if front_matter:
        yield front_matter.span()
    yield from map(re.Match.span, _TAG_WITH_ATTRIBUTE.finditer(text))
    if is_markdown:
        yield from map(re.Match.span, _TEMPLATE.finditer(text))
    is_off = False
    for line in LINE.finditer(text):
        if not is_markdown:  # There, a mark ends with its line.
            yield from map(re.Match.span, _TEMPLATE.finditer(text, *line.span()))
        switches = _SWITCH.findall(line[0])
        if switches:
            is_off = switches[-1] == "off"
        if is_off or switches or _IGNORE_MARK.search(line[0]):
            yield line.span()
            continue
        chars = list(line[0])
        for step in (_urls, _emails, _paths):
            for start, end in step("".join(chars)):
                chars[start:end] = " " * (end - start)  # Hidden from the later steps.
                yield line.start() + start, line.start() + end


def identifiers(text: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of tags, mentions and link labels, which something else may refer to.

    >>> text = "见 #标签，问@名字 或[文字][定义]。C#很好。"
    >>> [text[start:end] for start, end in identifiers(text)]
    ['#标签', '@名字', '][定义']
    """
    for pattern in (_TAG_OR_MENTION, _LINK_LABEL):
        yield from map(re.Match.span, pattern.finditer(text))


def _urls(line: str) -> Iterator[tuple[int, int]]:
    return map(re.Match.span, _URL.finditer(line))


def _emails(line: str) -> Iterator[tuple[int, int]]:
    return map(re.Match.span, _EMAIL.finditer(line))


def _paths(line: str) -> Iterator[tuple[int, int]]:
    """Yield the runs that have a path's slash or a file name. Prose may follow an extension."""
    for run in _RUN.finditer(line):
        name_start = max(map(run[0].rfind, "/\\#")) + 1
        extension_ends = [match.end() for match in _EXTENSION.finditer(run[0], name_start)]
        if extension_ends:
            yield run.start(), run.start() + extension_ends[-1]
        elif _PATH_SLASH.search(_WORD_WITH_SLASH.sub("0", run[0])) or _EXTENSION.search(run[0]):
            yield run.span()
