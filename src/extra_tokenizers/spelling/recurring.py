"""Spellings that recur, and so are intended.

Nearly every false alarm in technical prose is a term that the project uses again and again, such as
解构 or 卷积核. Those score like real typos, so no threshold parts them. Their frequency does.
"""

from collections.abc import Iterable

from extra_tokenizers.pinyin.han import is_han

_LEAST_OCCURRENCES = 5
_OFTEN_CONFUSED = "的地得"
"""A writer who confuses these does so every time, so repeating one shows nothing."""


class Recurring:
    """Judges edits by the texts that are counted together.

    >>> recurring = Recurring(["解构赋值，" * 5, "请解构"])
    >>> recurring.note("解构赋值", 0, "结")
    >>> recurring.is_intended("请解构", 1, "结"), recurring.is_intended("请解构", 2, "购")
    (True, False)
    """

    def __init__(self, texts: Iterable[str]) -> None:
        self._all_text = "\n".join(texts)
        self._recurs: dict[str, bool] = {}
        self._rejected: set[tuple[str, str]] = set()
        """Edits of two-character words, as the word before and after."""

    def note(self, text: str, position: int, new: str) -> None:
        """If three Han characters around a proposed edit recur, its word is right everywhere."""
        if text[position] in _OFTEN_CONFUSED:
            return
        for start in range(max(position - 2, 0), position + 1):
            three = text[start : start + 3]
            if len(three) == 3 and is_han(three) and self._is_frequent(three):
                self._rejected.update(_word_edits(three, position - start, new))

    def is_intended(self, text: str, position: int, new: str) -> bool:
        """Whether this edit should be dropped. Note all the proposed edits first."""
        return not self._rejected.isdisjoint(_word_edits(text, position, new))

    def _is_frequent(self, three: str) -> bool:
        # Edits are few, so a search for each costs far less than the model's pass over the text.
        if three not in self._recurs:
            self._recurs[three] = self._all_text.count(three) >= _LEAST_OCCURRENCES
        return self._recurs[three]


def _word_edits(text: str, position: int, new: str) -> list[tuple[str, str]]:
    """The edit together with the character before it, and with the one after it."""
    edits = []
    if position > 0:
        edits.append((text[position - 1 : position + 1], text[position - 1] + new))
    if position + 1 < len(text):
        edits.append((text[position : position + 2], new + text[position + 1]))
    return edits
