"""Splitting a hashtag into the words that are cheapest by a frequency list."""

import math
import re
from itertools import accumulate, count

_FIRST_WORD = re.compile(r"^[ \t]*(\S*)", re.MULTILINE)
_WORD_AND_COUNT = re.compile(r"\s*(.*\S\s+\d[\d.,]*|\w+)\s*")
_CHECKED_LINES = 100


def parse_word_list(text: str, source: object) -> list[str]:
    """The first word of each line. `source` names the file in an error."""
    # A title, a blank line or another format at the top would change every cost.
    for number, line in enumerate(text.split("\n", _CHECKED_LINES)[:_CHECKED_LINES], 1):
        if not _WORD_AND_COUNT.fullmatch(line):
            raise ValueError(
                f"{source} is not a word list: line {number} should be a word, a space and a "
                f"count, but is {line[:60]!r}."
            )
    return _FIRST_WORD.findall(text)


class WordSplitter:
    """A word costs the logarithm of its line number in the list. An unlisted one costs infinity."""

    def __init__(self, words: list[str]) -> None:
        self._lines = dict(zip(words, count(1)))
        self._longest = max(map(len, words))

    def split(self, piece: str) -> list[str]:
        """The cheapest words: `sunsetbeach` gives `sunset`, `beach`. Digits stay together."""
        line_of = self._lines.get
        size = len(piece)
        # For each prefix, its cost and where its last word starts: one letter back, if it has none.
        costs = [0.0] + [math.inf] * size
        cuts = list(range(-1, size))
        for start, so_far in enumerate(costs):
            if so_far > costs[size] or so_far == math.inf:
                continue  # No word costs less than nothing, so this cannot lead to the best.
            lines = map(line_of, accumulate(piece[start : start + self._longest]))
            for end, line in enumerate(lines, start + 1):
                if line is None:
                    continue
                cost = so_far + math.log(line)
                if cost <= costs[end]:  # A later start is a shorter last word, and takes a tie.
                    costs[end] = cost
                    cuts[end] = start

        words = []
        end = size
        cut = size
        while cut:
            cut = cuts[cut]
            if not (cut and piece[cut - 1 : cut + 1].isdigit()):
                words.append(piece[cut:end])
                end = cut
        return words[::-1]
