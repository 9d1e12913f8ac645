"""Splitting a hashtag into the words that are cheapest by a frequency list."""

import math
import re
from itertools import count

from extra_tokenizers.files import FilePath, read_text

_FIRST_WORD = re.compile(r"^[ \t]*(\S*)", re.MULTILINE)
_WORD_AND_COUNT = re.compile(r"\s*(.*\S\s+\d[\d.,]*|\w+)\s*")
_CHECKED_LINES = 100


class WordSplitter:
    """A word costs the logarithm of its line number in the list. An unlisted one costs infinity."""

    def __init__(self, path: FilePath) -> None:
        text = read_text(path)
        # A title, a blank line or another format at the top would change every cost.
        for number, line in enumerate(text.split("\n", _CHECKED_LINES)[:_CHECKED_LINES], 1):
            if not _WORD_AND_COUNT.fullmatch(line):
                raise ValueError(
                    f"{path} is not a word list: line {number} should be a word, a space and a "
                    f"count, but is {line[:60]!r}."
                )
        words = _FIRST_WORD.findall(text)
        del text
        self._lines = dict(zip(words, count(1)))
        self._longest = max(map(len, words))

    def split(self, piece: str) -> list[str]:
        """The cheapest words: `sunsetbeach` gives `sunset`, `beach`. Digits stay together."""
        line_of, log = self._lines.get, math.log
        costs, cuts = [0.0], [0]
        for end in range(1, len(piece) + 1):
            # The shortest last word comes first and keeps a tie, infinite costs included.
            best, cut = math.inf, end - 1
            for start in range(end - 1, max(end - self._longest, 0) - 1, -1):
                if (line := line_of(piece[start:end])) and (
                    cost := costs[start] + log(line)
                ) < best:
                    best, cut = cost, start
            costs.append(best)
            cuts.append(cut)

        words, end, cut = [], len(piece), len(piece)
        while cut:
            cut = cuts[cut]
            if not (cut and piece[cut - 1 : cut + 1].isdigit()):
                words.append(piece[cut:end])
                end = cut
        return words[::-1]
