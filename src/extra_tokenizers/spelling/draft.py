"""A text while it is being corrected."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypedDict

from extra_tokenizers.spelling import markdown, protected
from extra_tokenizers.spelling.confusions import script_of
from extra_tokenizers.spelling.terms import NearMiss, Words


class Edit(TypedDict):
    """One character that was changed. `start` is its index in the text."""

    start: int
    old: str
    new: str
    score: float


class Correction(TypedDict):
    """A corrected text, and its edits in order."""

    text: str
    edits: list[Edit]


class Proposal(NamedTuple):
    """The best other character for a position."""

    new: str
    score: float


class Draft:
    """A text, its edits so far, and which of its characters may still change."""

    def __init__(self, text: str, keep: Words, words: Words, is_markdown: bool = False) -> None:
        self.original = text
        self.text = text
        self.script = script_of(text)
        self._words = words
        self._scores: dict[int, float] = {}
        self.is_fixed = bytearray(b"\1") * len(text)
        """1 for a character that must stay: all but Han prose, and one that was edited."""
        self._holds = bytearray(len(text))
        for start, end, hold in markdown.find_prose(text, is_markdown):
            self.is_fixed[start:end] = bytes(end - start)
            self._holds[start:end] = bytes([hold]) * (end - start)
        for spans in (protected.find(text, is_markdown), keep.find(text), words.find(text)):
            for start, end in spans:
                self._fix(start, end)
        self._replace_wrong_spellings()

    def near_misses(self) -> list[NearMiss]:
        """List the near misses of the user's words, longest first, without ties that disagree."""
        misses = [
            miss
            for miss in self._words.near_misses(self.text, self.script)
            if not self.is_fixed[miss.position]
        ]
        wanted = defaultdict(set)
        for start, end, position, new in misses:
            wanted[position, end - start].add(new)
        clear = [miss for miss in misses if len(wanted[miss.position, miss.end - miss.start]) == 1]
        return sorted(clear, key=lambda miss: (miss.start - miss.end, miss))

    def restore_words(self, misses: Iterable[NearMiss]) -> None:
        """Correct these near misses in order, but for those that overlap an earlier one."""
        edits: dict[int, Proposal] = {}
        for start, end, position, new in misses:
            if not self.is_fixed[position] and edits.keys().isdisjoint(range(start, end)):
                edits[position] = Proposal(new, 1.0)
                self._fix(start, end)
        self._edit(edits)

    def apply(self, proposed: Mapping[int, Proposal]) -> bool:
        """Make the model's edits, given by position, and return whether there were any.

        Of two side by side only the better is made, since that may make the other one needless.
        """
        taken: dict[int, Proposal] = {}
        for position in sorted(proposed, key=lambda position: -proposed[position].score):
            if position - 1 not in taken and position + 1 not in taken:
                taken[position] = proposed[position]
        self._edit(taken)
        return bool(taken)

    def edits(self) -> list[tuple[Edit, markdown.Hold]]:
        """Return every typo in order, with any reason not to write its correction."""
        edits = []
        for position, score in sorted(self._scores.items()):
            old = self.original[position]
            edit = Edit(start=position, old=old, new=self.text[position], score=score)
            edits.append((edit, markdown.Hold(self._holds[position])))
        return edits

    def result(self) -> Correction:
        """Return the text with the edits that may be written."""
        edits = [edit for edit, hold in self.edits() if not hold]
        chars = list(self.original)
        for edit in edits:
            chars[edit["start"]] = edit["new"]
        return Correction(text="".join(chars), edits=edits)

    def _replace_wrong_spellings(self) -> None:
        edits: dict[int, Proposal] = {}
        for start, right in self._words.find_wrong(self.text):
            changes = {
                position: Proposal(new, 1.0)
                for position, new in enumerate(right, start)
                if new != self.text[position]
            }
            if not any(self.is_fixed[position] for position in changes):
                edits |= changes
                self._fix(start, start + len(right))
        self._edit(edits)

    def _edit(self, edits: Mapping[int, Proposal]) -> None:
        if not edits:
            return
        chars = list(self.text)
        for position, (new, score) in edits.items():
            chars[position] = new
            self._scores[position] = score
            self.is_fixed[position] = 1
        self.text = "".join(chars)

    def _fix(self, start: int, end: int) -> None:
        self.is_fixed[start:end] = b"\1" * (end - start)
