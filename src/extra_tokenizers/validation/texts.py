"""Where text enters: it is checked, and bad rows are named."""

import reprlib
from collections.abc import Iterable
from typing import Any

from extra_tokenizers.utils.aliases import NamedColumn
from extra_tokenizers.utils.batch import Batch, Side
from extra_tokenizers.utils.containers import as_list


def check_text(text: object, limit: int, row: int = 0, name: str = "text") -> str:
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


def check_column(
    texts: object, limit: int, name: str, first_row: int = 0, split: bool = False
) -> list[Any]:
    """A batch of texts, or with `split` of lists of words, as a new list."""
    items = as_list(texts)
    if items is None:
        raise TypeError(f"{name} must be a list or array of strings, not {type(texts).__name__}.")
    if _all_good(items, limit, split):
        return _copy(items, split)
    return [_check_side(item, limit, row, name, split) for row, item in enumerate(items, first_row)]


def read_columns(columns: list[NamedColumn], limit: int, first_row: int, split: bool) -> Batch:
    """Check one named column of texts, or two that make pairs. Rows count from `first_row`."""
    sides = [check_column(column, limit, name, first_row, split) for name, column in columns]
    if len(sides) == 1:
        return Batch(sides[0], None, False, first_row)
    _check_same_length(*sides)
    return Batch(sides[0], sides[1], False, first_row)


def _check_same_length(texts: list[Any], pairs: list[Any]) -> None:
    """Refuse a batch whose second texts do not pair up with the first."""
    if len(texts) != len(pairs):
        raise ValueError(f"The batch has {len(texts)} texts but {len(pairs)} second texts.")


def read_batch(text: object, text_pair: object, split: bool, limit: int) -> Batch:
    """Check a call's texts. One example is distinguished from a batch as in transformers."""
    if type(text) is str and text_pair is None and not split:  # The commonest call goes first.
        return Batch([check_text(text, limit)], None, True)
    items = as_list(text)
    if items is None or (split and not _holds_lists(items)):
        first = _check_side(text if items is None else items, limit, 0, "text", split)
        if text_pair is None:
            return Batch([first], None, True)
        return Batch([first], [_check_side(text_pair, limit, 0, "text_pair", split)], True)
    if text_pair is not None:
        pairs = as_list(text_pair)
        if pairs is None:
            raise TypeError(
                f"text is a batch, so text_pair must be too, not {type(text_pair).__name__}."
            )
        _check_same_length(items, pairs)
        firsts = check_column(items, limit, "text", split=split)
        return Batch(firsts, check_column(pairs, limit, "text_pair", split=split), False)
    if _all_good(items, limit, split):
        return Batch(_copy(items, split), None, False)
    rows = [_check_text_or_pair(item, limit, row, split) for row, item in enumerate(items)]
    seconds = [second for _, second in rows]
    has_pairs = seconds.count(None) < len(rows)
    return Batch([first for first, _ in rows], seconds if has_pairs else None, False)


def _copy(texts: list[Any], split: bool) -> list[Any]:
    """A result reads its texts again later, by when the caller may have changed the lists."""
    if split:
        return [list(words) for words in texts]
    return texts.copy()


def _check_side(value: object, limit: int, row: int, name: str, split: bool) -> Side:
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


def _check_text_or_pair(
    value: object, limit: int, row: int, split: bool
) -> tuple[Side, Side | None]:
    parts = as_list(value)
    if parts is None or (split and not _holds_lists(parts)):
        return _check_side(value if parts is None else parts, limit, row, "text", split), None
    if len(parts) != 2:
        raise TypeError(
            f"text, row {row}: expected a text or a pair, but found {len(parts)} items. "
            "For lists of words, pass is_split_into_words=True."
        )
    first = _check_side(parts[0], limit, row, "text", split)
    return first, _check_side(parts[1], limit, row, "text_pair", split)


def _all_good(texts: list[Any], limit: int, split: bool) -> bool:
    """Whether `_check_side` would pass them all, found out without a call for each."""
    try:
        if split:
            if not {list}.issuperset(map(type, texts)):
                return False
            texts = ["".join(words) for words in texts]
        for start in range(0, len(texts), 256):
            some = texts[start : start + 256]
            if sum(map(len, some)) > limit and max(map(len, some)) > limit:
                return False
            # Joining fails on anything but strings, and encoding on a lone surrogate.
            "".join(some).encode("utf-32")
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
