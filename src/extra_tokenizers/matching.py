"""Finding any of many words in a text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator


class WordIndex:
    """A set of words. A search takes about as long however many there are.

    >>> [*WordIndex(["天天", "天气"]).find("天天气")]
    [(0, 2), (1, 3)]
    """

    def __init__(self, words: Iterable[str]) -> None:
        self.words = {*words} - {""}
        lengths = defaultdict(set)
        for word in self.words:
            lengths[word[0]].add(len(word))
        self._lengths = dict(lengths)
        self._initials = re.compile(f"[{re.escape(''.join(lengths))}]" if lengths else "(?!)")

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """The span of each occurrence, overlapping ones included."""
        words, lengths, size = self.words, self._lengths, len(text)
        for initial in self._initials.finditer(text) if words else ():
            start = initial.start()
            for length in lengths[initial[0]]:
                if (end := start + length) <= size and text[start:end] in words:
                    yield start, end

    def occurs_in(self, text: str) -> bool:
        return bool(self._initials.search(text)) and any(self.find(text))
