"""The file of `--words`, as people really write such lists."""

import re
from pathlib import Path

from extra_tokenizers.checkpoint.files import read_verbatim
from extra_tokenizers.pinyin.han import HAN
from extra_tokenizers.spelling.terms import check_fix

_COMMENT = re.compile(r"(^|\s)#.*")
_BULLET = re.compile(r"^([-*+•]\s*|\d+[.)]\s+|\d+、)")
_FREQUENCY_AND_TAG = re.compile(rf"(?<=[{HAN}])(\s+\d+(\s+[a-z]+)?|\t[a-z]+)$")  # As in jieba.
_SEPARATOR = re.compile("[,，、;；]")
_ARROW = re.compile("->|=>|→")
_AROUND = " \t\u3000\"'`“”‘’「」『』《》[]。"
_NOT_IN_A_WORD = re.compile(rf"[\t:：|=\"(){{}}（）]|[{HAN}]\s+[{HAN}]|[{HAN}]/[{HAN}]")


def read_words(path: Path) -> dict[str, str]:
    """Each wrong spelling with its right one, and each term with itself."""
    spellings: dict[str, str] = {}
    for number, line in enumerate(read_verbatim(path).split("\n"), 1):
        place = f"{path}, line {number}"
        content = _BULLET.sub("", _COMMENT.sub("", line).strip())
        items = [item for item in _SEPARATOR.split(content) if item.strip(_AROUND)]
        for item in items:
            parts = [_clean(part) for part in _ARROW.split(item)]
            # codespell lists several right spellings after one arrow, and then fixes nothing.
            is_choice = len(parts) == 1 and _ARROW.search(content)
            if len(parts) > 2 or is_choice or any(map(_NOT_IN_A_WORD.search, parts)):
                raise ValueError(
                    f"{place}: expected a word, or wrong->right, but found {line.strip()[:40]!r}."
                )
            check_fix(parts[0], parts[-1], place)
            if spellings.setdefault(parts[0], parts[-1]) != parts[-1]:
                raise ValueError(f"{place}: an earlier line spells {parts[0]!r} otherwise.")
    return spellings


def _clean(word: str) -> str:
    """A word without the quotes around it, or the frequency after it.

    >>> _clean(" “高新区” "), _clean("高新区 3 n"), _clean("Vue 组件")
    ('高新区', '高新区', 'Vue 组件')
    """
    return _FREQUENCY_AND_TAG.sub("", word.strip()).strip(_AROUND)
