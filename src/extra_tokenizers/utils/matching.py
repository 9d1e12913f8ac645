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
        self._lengths = {char: sorted(sizes, reverse=True) for char, sizes in lengths.items()}
        self._initials = re.compile(f"[{re.escape(''.join(lengths))}]" if lengths else "(?!)")
        self.may_occur_in = self._initials.search
        """A quick test: None if the text has no character that a word starts with."""

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """Each occurrence's span, overlapping ones too. At one start, longer ones come first."""
        words = self.words
        lengths = self._lengths
        size = len(text)
        for start in map(re.Match.start, self._initials.finditer(text) if words else ()):
            for length in lengths[text[start]]:
                end = start + length
                if end <= size and text[start:end] in words:
                    yield start, end

    def occurs_in(self, text: str) -> bool:
        return self.may_occur_in(text) is not None and any(self.find(text))
