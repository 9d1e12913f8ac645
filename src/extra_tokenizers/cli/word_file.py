"""The file of `--words`, as people really write such lists."""

import re
from pathlib import Path

from extra_tokenizers.checkpoint.files import read_verbatim
from extra_tokenizers.pinyin.han import HAN
from extra_tokenizers.spelling.confusions import sounds_of
from extra_tokenizers.spelling.terms import check_fix

_COMMENT = re.compile(r"(^|\s)#.*")
_BULLET = re.compile(
    rf"^([-+•·]\s*|\*\s+|\*(?!.*\*)|\d+[.)．）](\s+|(?=[{HAN}]))|\d+、\s*|[(（]\d+[)）]\s*)"
)
# As in jieba. With no frequency, only a noun's tag is known for one: 维生素 a might be a term.
_FREQUENCY_AND_TAG = re.compile(
    rf"(?<=[{HAN}])(\s+\d+(\s+[a-z]+)?|\t[a-z]+|\s+(n|nr|nrt|ns|nt|nz|vn))$"
)
_SEPARATOR = re.compile("[,，、;；]")
_ARROW = re.compile("[-=－＝—–]+[>＞》]|[→⇒➔➜]")
_AROUND = " \t\u3000\"'`“”‘’「」『』《》〈〉【】〔〕[]*_。"
_WORD = re.compile(r"[\w ·・.+#&/'-]+")
_TWO_WORDS = re.compile(rf"[{HAN}](\s+[-—]*\s*|/|[-—]+)[{HAN}]|[{HAN}] [a-z]$")


def read_words(path: Path) -> dict[str, str]:
    """Read the file into a mapping of each wrong spelling to its right one, or term to itself."""
    spellings: dict[str, str] = {}
    for number, line in enumerate(read_verbatim(path).split("\n"), 1):
        place = f"{path}, line {number}"
        content = _BULLET.sub("", _COMMENT.sub("", line).strip())
        items = [item for item in _SEPARATOR.split(content) if item.strip(_AROUND)]
        entries = [[_clean(part) for part in _ARROW.split(item)] for item in items]
        for parts in entries:
            # codespell lists several right spellings after one arrow, and then fixes nothing.
            is_choice = len(parts) == 1 and _ARROW.search(content)
            if len(parts) > 2 or is_choice or not all(map(_is_word, parts)):
                raise ValueError(
                    f"{place}: expected a word, or wrong->right, but found {line.strip()[:40]!r}."
                )
            check_fix(parts[0], parts[-1], place)
            if spellings.setdefault(parts[0], parts[-1]) != parts[-1]:
                raise ValueError(f"{place}: an earlier line spells {parts[0]!r} otherwise.")
        terms = [parts[0] for parts in entries if len(parts) == 1]
        if len(terms) == 2 and _may_be_one_word(*terms):
            raise ValueError(
                f"{place}: {terms[0]!r} may be a wrong spelling of {terms[1]!r}. If so, write "
                "wrong->right. If both are terms, put each on a line of its own."
            )
    return spellings


def _clean(word: str) -> str:
    """Return a word without the quotes around it, or the frequency after it.

    >>> _clean(" “高新区” "), _clean("高新区 3 n"), _clean("Vue 组件")
    ('高新区', '高新区', 'Vue 组件')
    """
    return _FREQUENCY_AND_TAG.sub("", word.strip()).strip(_AROUND)


def _is_word(text: str) -> bool:
    return _WORD.fullmatch(text) is not None and _TWO_WORDS.search(text) is None


def _may_be_one_word(first: str, second: str) -> bool:
    """Return whether two words differ in one character, or only in ones that sound alike.

    >>> _may_be_one_word("己经", "已经"), _may_be_one_word("高新区", "开发区")
    (True, False)
    """
    if len(first) != len(second) or first == second:
        return False
    differences = [(a, b) for a, b in zip(first, second, strict=True) if a != b]
    return len(differences) == 1 or all(sounds_of(a) & sounds_of(b) for a, b in differences)
