"""Counting the annotations that had to be changed, for one warning about all of them."""

import warnings
from collections.abc import Mapping

SENTENCES = {
    "no_entry": "Rows whose entities are None or missing, and that are taken to have none",
    "rejected": "Rows whose answer is 'reject' or 'ignore', as in Prodigy, and that are left out",
    "moved": "Entities whose offsets do not point at their text, and that are moved to it",
    "not_found": "Entities whose text occurs nowhere in their row, and that keep their offsets",
    "overlapping": "Entities that overlap a longer or an earlier one, and are left out",
    "widened": "Entities that cut a token or a word, and are widened to it",
    "narrowed": "Entities with an edge that has no token of its own, and that are narrowed",
    "lost": "Entities that have no token of their own, and are left out",
    "merged": "Entities that these labels cannot separate from the one before, and are merged",
    "split": "Entities that reach across an empty line, and are decoded as two",
    "answer_moved": (
        "Answers that answer_start does not point at, and that are moved to their nearest place"
    ),
    "answer_lost": "Answers that no window holds whole, unless stride or max_length is raised",
}


class Notes:
    """The total for each key of `SENTENCES`, and where the first case is."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[int, str]] = {}

    def add(self, counts: Mapping[str, int], row: int, split: str = "") -> None:
        place = f"row {row} of {split}" if split else f"row {row}"
        for key, count in counts.items():
            if count:
                total, first = self._found.get(key, (0, place))
                self._found[key] = total + count, first

    def warn(self, stacklevel: int, scope: str = "") -> bool:
        """Give the warning, if there is anything to report."""
        lines = [
            f"{SENTENCES[key]}: {total:,}{scope}, the first in {place}."
            for key, (total, place) in self._found.items()
        ]
        if lines:
            warnings.warn(" ".join(lines), stacklevel=stacklevel + 1)
        return bool(lines)
