"""Spellings that recur, and so are intended.

Nearly every false alarm in technical prose is a term that the project uses again and again, such as
解构 or 卷积核. Those score like real typos, so no threshold parts them. Their frequency does. But a
common phrase such as 我们在 recurs too. It differs in that the model hardly ever objects to it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from extra_tokenizers.pinyin.han import is_han
from extra_tokenizers.spelling.draft import Draft
from extra_tokenizers.utils.matching import WordIndex

_LEAST_OCCURRENCES = 5
_LEAST_PROPOSALS = 2
_LEAST_SHARE = 0.1
_OFTEN_CONFUSED = "的地得"
"""A writer who confuses these does so every time, so repeating one shows nothing."""


class Recurring:
    """Judges edits by the texts that are counted together. Note all proposals before asking."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = list(texts)
        self._places: dict[tuple[str, int, str], set[tuple[Draft, int]]] = defaultdict(set)
        """Where an edit is proposed, by the three characters around it and its index in them."""
        self._rejected: set[tuple[str, str]] | None = None
        """Edits of two-character words, as the word before and after."""

    def note(self, draft: Draft, position: int, new: str) -> None:
        """Count one place at which the model proposes an edit."""
        text = draft.original
        if text[position] in _OFTEN_CONFUSED:
            return
        for start in range(max(position - 2, 0), position + 1):
            three = text[start : start + 3]
            if len(three) == 3 and is_han(three):
                self._places[three, position - start, new].add((draft, position))
                self._rejected = None

    def is_intended(self, text: str, position: int, new: str) -> bool:
        """Return whether to drop this edit. A term that recurs is accepted everywhere."""
        if self._rejected is None:
            self._rejected = {edit for term in self._terms() for edit in _word_edits(*term)}
        return not self._rejected.isdisjoint(_word_edits(text, position, new))

    def _terms(self) -> list[tuple[str, int, str]]:
        """List the edits of spellings that are frequent, and to which the model often objects."""
        repeated = [
            edit for edit, places in self._places.items() if len(places) >= _LEAST_PROPOSALS
        ]
        index = WordIndex(three for three, _, _ in repeated)
        counts = Counter(text[start:end] for text in self._texts for start, end in index.find(text))
        return [
            edit
            for edit in repeated
            if _LEAST_OCCURRENCES <= counts[edit[0]] <= len(self._places[edit]) / _LEAST_SHARE
        ]


def _word_edits(text: str, position: int, new: str) -> list[tuple[str, str]]:
    """Return the edit together with the character before it, and with the one after it."""
    edits = []
    if position > 0:
        edits.append((text[position - 1 : position + 1], text[position - 1] + new))
    if position + 1 < len(text):
        edits.append((text[position : position + 2], new + text[position + 1]))
    return edits
