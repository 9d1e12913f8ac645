"""`Batch`: checked texts, as `validation/` hands them to the engine."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from extra_tokenizers.utils.ragged import Array

Side: TypeAlias = str | list[str]
"""A text, or its words."""
Example: TypeAlias = tuple[Side, ...]
"""One side, or the two of a pair."""


class Given(NamedTuple):
    """The values that a caller has given for one output, with all the texts' end to end."""

    values: Array
    is_set: Array
    """False where the caller has kept the default."""
    bounds: Array
    """Where each text's values start, and then where the last text's end."""

    def cut(self, start: int, end: int) -> "Given":
        """Return the values of some of the texts."""
        bounds = self.bounds[start : end + 1]
        part = slice(bounds[0], bounds[-1])
        return Given(self.values[part], self.is_set[part], bounds - bounds[0])


class Batch:
    """Checked input, in lists of its own.

    Args:
        seconds: Each example's second text, or None where it has none. None if no example has one.
        single: The caller gave one example, not a list.
        first_row: The number of the first row in its dataset, for errors to name.
    """

    __slots__ = (
        "first_row",
        "firsts",
        "is_mixed",
        "overrides",
        "seconds",
        "side_count",
        "single",
        "size",
    )

    def __init__(
        self, firsts: list[Any], seconds: list[Any] | None, single: bool, first_row: int = 0
    ) -> None:
        self.firsts = firsts
        self.seconds = seconds
        self.single = single
        self.first_row = first_row
        self.overrides: dict[tuple[str, int], Given] = {}
        """By extra output and side, the values that the caller has given."""
        self.size = sum(map(len, firsts))
        """The number of characters, or of words."""
        self.side_count = 1
        self.is_mixed = False
        """Whether only some of the examples are pairs."""
        # To transformers, one text with an empty second is no pair.
        if seconds is not None and (not single or seconds[0]):
            self.size += sum(map(len, filter(None, seconds)))
            self.side_count = 2
            self.is_mixed = None in seconds

    @property
    def examples(self) -> list[Example]:
        if self.seconds is None:
            return [(first,) for first in self.firsts]
        pairs = zip(self.firsts, self.seconds, strict=True)
        return [(first,) if second is None else (first, second) for first, second in pairs]

    def texts(self, side: int) -> list[Any]:
        """The first texts, or the second ones."""
        if side == 0:
            return self.firsts
        return self.seconds or []

    def texts_or_blanks(self, side: int) -> list[Side]:
        """Return `texts`, with an empty text where an example has no second one."""
        return [text or "" for text in self.texts(side)] if self.is_mixed else self.texts(side)

    def cut(self, start: int, end: int) -> "Batch":
        """Some of the examples."""
        seconds = self.seconds and self.seconds[start:end]
        part = Batch(self.firsts[start:end], seconds, False, self.first_row + start)
        part.overrides = {key: given.cut(start, end) for key, given in self.overrides.items()}
        return part

    def map(self, change: Callable[[str], str]) -> "Batch":
        """The batch with every text or word changed."""

        def apply(side: Side | None) -> Side | None:
            if isinstance(side, str):
                return change(side)
            return side and [change(word) for word in side]

        firsts = [apply(side) for side in self.firsts]
        seconds = self.seconds and [apply(side) for side in self.seconds]
        return Batch(firsts, seconds, self.single, self.first_row)

    def backend_input(self) -> list[Any]:
        """A text or a pair for each example, as the backend takes them."""
        if self.side_count == 1:
            return self.firsts
        return [example if len(example) == 2 else example[0] for example in self.examples]

    def arguments(self) -> tuple[Any, Any]:
        """`text` and `text_pair`, as transformers takes them."""
        if self.single:
            return self.firsts[0], self.seconds and self.seconds[0]
        return self.backend_input(), None
