"""Where text enters: any usual container becomes lists, and bad rows are named."""

import reprlib
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any, TypeAlias

Side: TypeAlias = str | list[str]
"""A text, or its words."""
Row: TypeAlias = tuple[Side, ...]
"""One side, or the two of a pair."""


@dataclass(slots=True)
class Batch:
    """Checked input, in lists of its own. `single` says that the caller gave one example."""

    firsts: list[Any]
    seconds: list[Any] | None
    """The second text of each row, or None in a row without one. None if no row has one."""
    single: bool

    @property
    def rows(self) -> list[Row]:
        if self.seconds is None:
            return [*zip(self.firsts)]
        pairs = zip(self.firsts, self.seconds, strict=True)
        return [(first,) if second is None else (first, second) for first, second in pairs]

    def sides(self) -> list[list[Any]] | None:
        """The first texts and, for pairs, the second ones. None if only some rows are pairs."""
        if self.seconds is None or (self.single and not self.seconds[0]):
            return [self.firsts]  # To transformers, one text with an empty second is no pair.
        return None if None in self.seconds else [self.firsts, self.seconds]

    def map(self, change: Callable[[str], str]) -> "Batch":
        """The batch with every text or word changed."""

        def apply(sides: list[Any]) -> list[Any]:
            return [
                change(side) if isinstance(side, str) else side and [*map(change, side)]
                for side in sides
            ]

        return Batch(apply(self.firsts), self.seconds and apply(self.seconds), self.single)

    def backend_input(self) -> list[Any]:
        """A text or a pair for each row, as the backend takes them."""
        if self.sides() == [self.firsts]:
            return self.firsts
        return [row if len(row) == 2 else row[0] for row in self.rows]

    def arguments(self) -> tuple[Any, Any]:
        """`text` and `text_pair`, as transformers takes them."""
        if self.single:
            return self.firsts[0], self.seconds and self.seconds[0]
        return self.backend_input(), None


def as_list(value: Any) -> list[Any] | None:
    """The items of a list, tuple, array, Series or column. None for anything else."""
    if isinstance(value, list):
        return value
    if isinstance(value, str | bytes | bytearray | Mapping | Set) or hasattr(value, "columns"):
        return None
    for method in ("to_pylist", "tolist"):
        if hasattr(value, method):
            items = getattr(value, method)()
            return items if isinstance(items, list) else None
    if hasattr(value, "column_name") and hasattr(value, "__len__"):
        return as_list(value[:])  # A datasets column: a slice is far quicker than iterating.
    return list(value) if isinstance(value, Iterable) else None


def as_columns(batch: Any) -> Any:
    """A pandas or Arrow table as a dict of lists. Anything else as it is."""
    if hasattr(batch, "to_pydict"):
        return batch.to_pydict()
    return batch.to_dict("list") if hasattr(batch, "iloc") and hasattr(batch, "columns") else batch


def check_text(text: Any, limit: int, row: int = 0, name: str = "text") -> str:
    """Return `text` if it is a string that can be encoded."""
    if not isinstance(text, str):
        found = "None" if text is None else f"{type(text).__name__} {reprlib.repr(text)}"
        if isinstance(text, float) and text != text:
            found = "NaN (float nan), a missing value"
        raise TypeError(f"{name}, row {row}: expected a string, but found {found}.")
    _check_length(len(text), limit, row, name)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{name}, row {row}: found a lone surrogate, U+{ord(text[error.start]):04X}, at "
            f"character {error.start}. The text was probably decoded wrongly or cut in half."
        ) from None
    return text


def check_column(texts: Any, limit: int, name: str, first_row: int = 0) -> list[str]:
    """A batch of plain texts, as a list."""
    items = as_list(texts)
    if items is None:
        raise TypeError(f"{name} must be a list or array of strings, not {type(texts).__name__}.")
    if not _all_good(items, limit):
        for row, text in enumerate(items, first_row):
            check_text(text, limit, row, name)
    return items


def check_same_length(texts: list[Any], pairs: list[Any]) -> None:
    """Refuse a batch whose second texts do not pair up with the first."""
    if len(texts) != len(pairs):
        raise ValueError(f"The batch has {len(texts)} texts but {len(pairs)} second texts.")


def read_batch(text: Any, text_pair: Any, *, split: bool, limit: int) -> Batch:
    """Check the arguments of a call, telling one example from a batch as transformers does."""

    def side(value: Any, row: int, name: str = "text") -> Side:
        if not split:
            return check_text(value, limit, row, name)
        words = as_list(value)
        if words is None:
            raise TypeError(
                f"{name}, row {row}: is_split_into_words=True needs a list of words, "
                f"but found {type(value).__name__} {reprlib.repr(value)}."
            )
        words = [check_text(word, limit, row, name) for word in words]
        _check_length(sum(map(len, words)), limit, row, name)
        return words

    def one_or_two(value: Any, row: int) -> tuple[Side, Side | None]:
        parts = as_list(value)
        if parts is None or (split and not _holds_lists(parts)):
            return side(value if parts is None else parts, row), None
        if len(parts) != 2:
            raise TypeError(
                f"text, row {row}: expected a text or a pair, but found {len(parts)} items. "
                "For lists of words, pass is_split_into_words=True."
            )
        return side(parts[0], row), side(parts[1], row, "text_pair")

    items = as_list(text)
    if items is None or (split and not _holds_lists(items)):
        first = side(text if items is None else items, 0)
        second = None if text_pair is None else [side(text_pair, 0, "text_pair")]
        return Batch([first], second, single=True)
    plain = not split and _all_good(items, limit)
    if text_pair is None and plain:
        return Batch(items.copy(), None, single=False)
    if text_pair is None:
        rows = [one_or_two(item, row) for row, item in enumerate(items)]
        seconds = [second for _, second in rows]
        has_pairs = seconds.count(None) < len(rows)
        return Batch([first for first, _ in rows], seconds if has_pairs else None, single=False)
    pairs = as_list(text_pair)
    if pairs is None:
        raise TypeError(
            f"text is a batch, so text_pair must be too, not {type(text_pair).__name__}."
        )
    check_same_length(items, pairs)
    if plain and _all_good(pairs, limit):
        return Batch(items.copy(), pairs.copy(), single=False)
    rows = [
        (side(items[row], row), side(pairs[row], row, "text_pair")) for row in range(len(items))
    ]
    return Batch([first for first, _ in rows], [second for _, second in rows], single=False)


def _all_good(texts: list[Any], limit: int) -> bool:
    """Whether `check_text` would pass them all, found out without a call for each."""
    try:
        if max(map(len, texts), default=0) > limit:
            return False
        for start in range(0, len(texts), 256):
            "".join(texts[start : start + 256]).encode("utf-32")
    except (TypeError, UnicodeEncodeError):
        return False
    return True


def _holds_lists(items: list[Any]) -> bool:
    """Whether the first item that is text or a container is a container."""
    for item in items:
        if isinstance(item, str):
            return False
        if isinstance(item, Iterable) and not isinstance(item, bytes):
            return True
    return False


def _check_length(length: int, limit: int, row: int, name: str) -> None:
    if length > limit:
        raise ValueError(
            f"{name}, row {row}: {length:,} characters is more than max_text_chars={limit:,}. "
            "Split the text, or raise max_text_chars."
        )
