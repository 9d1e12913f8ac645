"""The parts of a document that are not prose: code, addresses, file paths and link targets."""

import re
from collections.abc import Iterator

_LINE = re.compile(r"[^\r\n]+")
_FENCE = re.compile(r"[\s>\ufeff]*+(?P<bullet>(?:[-*+]|\d+[.)])\s++)?(?P<mark>`{3,}+|~{3,}+)")
_BACKTICKS = re.compile("`+")

# Chinese has no spaces, so an address or a path reaches to the nearest punctuation.
_BREAKS = r"\s\"<>|`()\[\]（）、。，：；！？…—“”‘’《》〈〉【】「」『』"
_IN_URL = f"[^{_BREAKS}]"
_IN_PATH = f"[^{_BREAKS}'*,;!?]"
_LINK_TARGET = re.compile(
    r"(?<=\])\((?:[^()]|\([^()]*+\))*+\)"  # [text](target)
    r"|(?<=\])\[[^\[\]]*+\]"  # [text][label]
    r"|^\s*+\[[^^\]][^\]]*+\]:\s*+(?:<[^>]*+>|[^\s，。]++(?=\s*+(?:$|[\"'(])))"  # [label]: target
    r"""|(?:href|src)=(?:"[^"]*+"|'[^']*+')"""
)
_URL = re.compile(
    r"(?<![A-Za-z])(?:[A-Za-z]++://|www\.|mailto:)"
    rf"(?:{_IN_URL}|\({_IN_URL}*+\)|\[{_IN_URL}*+\])++"
)
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]++@(?:[\w-]++\.)+(?:[A-Za-z]++|\w++)")
_RUN = re.compile(rf"(?:{_IN_PATH}|\({_IN_PATH}*+\)|（{_IN_PATH}*+）)++")
# 和/或 and 2024/1/1 are prose. These slashes are a path's.
_PATH_SLASH = re.compile(r"^/|/$|[A-Za-z.~:]/|/[A-Za-z.]|\w\\\w|:\\")
_EXTENSION = re.compile(r"(?<=[^.])\.(?:7z|[A-Za-z][A-Za-z0-9]*+)")


class Fences:
    """Follows Markdown's fenced code blocks through a document, one line after another."""

    def __init__(self) -> None:
        self._open = ""

    def is_code(self, line: str) -> bool:
        """Whether the next line is a fence, or lies between two. One that is not closed stays open.

        >>> [*map(Fences().is_code, ["甲", "````md", "```", "````", "```乙``` 丙"])]
        [False, True, True, True, False]
        """
        was_open = bool(self._open)
        fence = _FENCE.match(line)
        if fence:
            mark = fence["mark"]
            rest = line[fence.end() :]
            if not was_open:
                self._open = "" if mark[0] == "`" and "`" in rest else mark
            elif mark.startswith(self._open) and not (fence["bullet"] or rest.strip()):
                self._open = ""
        return was_open or bool(self._open)


def find(text: str) -> Iterator[tuple[int, int]]:
    """The spans of a document in which nothing may change.

    >>> text = "见 `代码`，docs/说明.md和 https://a.cn/页，完"
    >>> sorted(text[start:end] for start, end in find(text))
    ['`代码`', 'docs/说明.md', 'https://a.cn/页']
    """
    fences = Fences()
    for match in _LINE.finditer(text):
        if fences.is_code(match[0]):
            yield match.span()
            continue
        line = [*match[0]]
        for step in (_inline_code, _link_targets, _urls, _emails, _paths):
            for start, end in step("".join(line)):
                line[start:end] = " " * (end - start)  # Hidden from the later steps.
                yield match.start() + start, match.start() + end


def _inline_code(line: str) -> Iterator[tuple[int, int]]:
    """From a run of backticks to the next run of the same length."""
    runs = [*_BACKTICKS.finditer(line)]
    last = {run[0]: run for run in runs}
    opening = None
    for run in runs:
        if opening is None:
            opening = None if run is last[run[0]] else run
        elif run[0] == opening[0]:
            yield opening.start(), run.end()
            opening = None


def _link_targets(line: str) -> Iterator[tuple[int, int]]:
    return map(re.Match.span, _LINK_TARGET.finditer(line))


def _urls(line: str) -> Iterator[tuple[int, int]]:
    return map(re.Match.span, _URL.finditer(line))


def _emails(line: str) -> Iterator[tuple[int, int]]:
    return map(re.Match.span, _EMAIL.finditer(line))


def _paths(line: str) -> Iterator[tuple[int, int]]:
    """Runs with a path's slash, or with a file name. Prose may follow the extension directly."""
    for run in _RUN.finditer(line):
        name = max(map(run[0].rfind, "/\\#")) + 1
        ends = [each.end() for each in _EXTENSION.finditer(run[0], name)]
        if ends:
            yield run.start(), run.start() + ends[-1]
        elif _PATH_SLASH.search(run[0]) or _EXTENSION.search(run[0]):
            yield run.span()
