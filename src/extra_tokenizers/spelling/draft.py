"""A text while it is being corrected."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from extra_tokenizers.spelling import protected
from extra_tokenizers.spelling.confusions import script_of
from extra_tokenizers.spelling.terms import NearMiss, Words


class Draft:
    """A text, its edits so far, and which of its characters may still change."""

    def __init__(self, text: str, keep: Words, words: Words) -> None:
        self.original = self.text = text
        self.script = script_of(text)
        self.is_fixed = bytearray(len(text))
        """1 for a character that must stay. One that was edited stays too."""
        self._scores: dict[int, float] = {}
        for spans in (protected.find(text), keep.find(text), words.find(text)):
            for start, end in spans:
                self._fix(start, end)
        self._restore_words(words.near_misses(text, self.script))

    def apply(self, proposed: Mapping[int, tuple[str, float]]) -> bool:
        """Make edits, given with their scores by position, and return whether there were any.

        Of two side by side only the better is made, since that may make the other one needless.
        """
        taken: dict[int, tuple[str, float]] = {}
        for at in sorted(proposed, key=lambda at: -proposed[at][1]):
            if at - 1 not in taken and at + 1 not in taken:
                taken[at] = proposed[at]
        self._edit(taken)
        return bool(taken)

    def result(self) -> dict[str, Any]:
        edits = [
            {"start": at, "old": self.original[at], "new": self.text[at], "score": score}
            for at, score in sorted(self._scores.items())
        ]
        return {"text": self.text, "edits": edits}

    def _restore_words(self, misses: Iterable[NearMiss]) -> None:
        """Longer words go first. Where two that are as long want other characters, neither wins."""
        wanted = defaultdict(set)
        for miss in (misses := sorted(misses, key=lambda miss: (miss.start - miss.end, miss))):
            wanted[miss.at, miss.end - miss.start].add(miss.new)
        edits: dict[int, tuple[str, float]] = {}
        for start, end, at, new in misses:
            is_clear = len(wanted[at, end - start]) == 1
            if is_clear and not self.is_fixed[at] and edits.keys().isdisjoint(range(start, end)):
                edits[at] = new, 1.0
                self._fix(start, end)
        self._edit(edits)

    def _edit(self, edits: Mapping[int, tuple[str, float]]) -> None:
        chars = [*self.text]
        for at, (new, score) in edits.items():
            chars[at] = new
            self._scores[at] = score
            self.is_fixed[at] = 1
        self.text = "".join(chars)

    def _fix(self, start: int, end: int) -> None:
        self.is_fixed[start:end] = b"\1" * (end - start)
