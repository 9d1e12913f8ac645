"""From nested lists, arrays and tensors to flat arrays of numbers, and their types."""

import struct
from array import array
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from extra_tokenizers.utils.containers import from_tensor
from extra_tokenizers.utils.ragged import Array

_SEQUENCES = (list, tuple, np.ndarray, range)
_NUMBERS = (int, float, np.number, np.bool_)
_KINDS = {bool: "b", int: "i", float: "f", type(None): "n"}
_WIDEST = {"b": bool, "f": np.float64}
_INNER_ITEMS = 256


def is_sequence(value: object) -> bool:
    return isinstance(value, _SEQUENCES)


def are_sequences(values: Sequence[Any]) -> bool:
    return all(map(isinstance, values, repeat(_SEQUENCES)))


def are_equal(first: Any, second: Any) -> bool:
    """Return whether two values hold the same things, in any containers. NaN equals NaN.

    >>> are_equal([[1], [2, np.nan]], ([1.0], np.array([2, np.nan]))), are_equal(1, [1])
    (True, False)
    """
    first = from_tensor(first)
    second = from_tensor(second)
    if is_sequence(first) != is_sequence(second):
        return False
    if is_sequence(first):
        return len(first) == len(second) and all(map(are_equal, first, second))
    return bool(first == second or (first != first and second != second))


def starts_with_number(rows: Sequence[Any]) -> bool:
    """Return whether the first item in the rows, apart from None, is a number or is missing."""
    for item in chain.from_iterable(rows):
        item = from_tensor(item)
        if item is not None and (not is_sequence(item) or len(item)):
            return starts_with_number([item]) if is_sequence(item) else isinstance(item, _NUMBERS)
    return True


def kinds(value: Any) -> set[str]:
    """Collect NumPy's letter for each kind of thing in a value. `n` is None, and `O` no number.

    >>> sorted(kinds([[1, None], [(0.5, "a")]]))
    ['O', 'f', 'i', 'n']
    """
    value = from_tensor(value)
    if isinstance(value, np.ndarray | np.generic) and value.dtype != object:
        if isinstance(value, np.ndarray) and hides_none(value, [value]):
            return {"n"}
        kind = value.dtype.kind.replace("u", "i")
        return {kind if kind in "bif" else "O"} if value.size else set()
    if not is_sequence(value):
        return {next((_KINDS[cls] for cls in _KINDS if isinstance(value, cls)), "O")}
    types = {*map(type, value)}
    if types <= _KINDS.keys():
        return {_KINDS[cls] for cls in types}
    if types == {np.ndarray} and all(row.dtype.kind in "iu" for row in value):  # Packed rows.
        return {"i"} if any(row.size for row in value) else set()
    return set().union(*map(kinds, value))


def hides_none(values: Array, rows: Sequence[Any]) -> bool:
    """Return whether these floats are integers and None, as a formatted dataset gives them.

    >>> hides_none(row := np.array([np.nan, 1]), [row]), hides_none(row + 0.5, [row + 0.5])
    (True, False)
    """
    if values.dtype.kind != "f" or not all(isinstance(row, np.ndarray) for row in rows):
        return False
    missing = np.isnan(values)
    return bool(missing.any()) and are_whole(values[~missing])


def are_whole(values: Array) -> bool:
    return bool(np.isfinite(values).all() and (values == np.floor(values * 1.0)).all())


def sample_items(sequence: Any) -> Any:
    """Take enough of a sequence's items to show their shape. For numbers or an array one does."""
    if isinstance(sequence, np.ndarray) and sequence.dtype != object:
        return sequence[:1]
    items = [item for item in sequence[:_INNER_ITEMS] if item is not None]
    return items if items and is_sequence(from_tensor(items[0])) else items[:1]


def are_numbers(name: str, values: Sequence[Any]) -> bool:
    """Return whether each value is one number. A mix of numbers and sequences is refused."""
    numbers = [*map(isinstance, values, repeat(_NUMBERS))]
    if all(numbers):
        return True
    sequences = [is_sequence(value) for value in values]
    if any(numbers) and any(sequences):
        row = sequences.index(True)
        raise ValueError(
            f"{name!r} is a single number in row {numbers.index(True)}, but has "
            f"{len(values[row])} entries in row {row}."
        )
    return False


def concatenate(rows: Sequence[Any], fill: Any) -> Array:
    """Return all the rows' entries as one array, with `fill` for None.

    Raises ValueError if entries differ in shape or are not numbers, and OverflowError for an
    integer that int64 cannot hold.

    >>> concatenate([[None, 1], [], [2]], -100).tolist()
    [-100, 1, 2]
    """
    rows = [*filter(len, rows)]
    if rows and all(isinstance(row, np.ndarray) and row.dtype != object for row in rows):
        return _numbers(np.concatenate(rows), rows)
    integers = plain_integers(rows)
    if integers is not None:
        return integers
    entries = [from_tensor(entry) for row in rows for entry in row]
    sample = next((entry for entry in entries if entry is not None), fill)
    blank = np.broadcast_to(fill, np.shape(sample))
    return _numbers(np.array([blank if entry is None else entry for entry in entries]), entries)


def describe_odd_entry(rows: Sequence[Any], owners: Array, shape: tuple[int, ...] | None) -> str:
    """Say where entries are not numbers of one shape, which is the first entry's by default."""
    for index, row in zip(owners, rows, strict=True):
        for entry in row:
            if entry is None:
                continue
            found = np.array(from_tensor(entry), object).shape
            shape = found if shape is None else shape
            if found != shape:
                return f"row {index} has an entry of the shape {list(found)}, not {list(shape)}"
        try:
            concatenate([row], 0)
        except OverflowError:
            return f"row {index} has an integer that int64 cannot hold. Store it as a string"
        except ValueError:
            return f"row {index} has entries that are not numbers of one shape"
    return "its entries are not numbers of one shape"


def cast(values: Array, dtype: DTypeLike | None = None, fill: Any = False) -> Array:
    """Convert to `dtype`, or else to the widest type of the values' kind that holds the fill.

    As integers, NaN becomes the fill. Raises ValueError where any other value would change.

    >>> cast(np.int8([1]), None, 0.5).dtype, cast(np.array([np.nan, 1]), int, -100).tolist()
    (dtype('float64'), [-100, 1])
    """
    kind = values.dtype.kind
    if dtype is None:
        if kind == "b" and not np.isin(fill, (0, 1)).all():
            kind = "i"  # Or -100 would be True.
        if kind in "iu" and not isinstance(fill, int) and not are_whole(np.asarray(fill)):
            kind = "f"  # Or the fill would be cut short.
        return values.astype(_WIDEST.get(kind, np.int64), copy=False)
    dtype = np.dtype(np.int64 if dtype is int else dtype)
    if dtype.kind == "f":
        return values.astype(dtype, copy=False)
    values = np.where(np.isnan(values), fill, values) if kind == "f" else values
    with np.errstate(invalid="ignore"):
        for numbers in (values, np.asarray(fill)):
            lost = numbers[numbers.astype(dtype) != numbers]
            if lost.size:
                raise ValueError(f"it is declared as {dtype}, which cannot hold {lost[0]}")
    return values.astype(dtype)


def plain_integers(rows: Sequence[Any]) -> Array | None:
    """Join lists of plain integers, or of equally long lists of them, quickly. Else give None."""
    try:
        if not rows or type(rows[0][0]) is int:
            return _pack(rows)
        entries = list(chain.from_iterable(rows))
        (size,) = set(map(len, entries))
        if size == 0 or type(entries[0][0]) is not int:
            return None
        return _pack([list(chain.from_iterable(entries))]).reshape(-1, size)
    except (TypeError, ValueError, struct.error):
        return None


def _pack(rows: Sequence[Any]) -> Array:
    """Pack integers as int64. Python converts unsigned ones, such as ids, three times as fast.

    >>> _pack([[1, 0], [300]]).tolist(), _pack([[1, -100]]).tolist()
    ([1, 0, 300], [1, -100])
    """
    with suppress(OverflowError, TypeError):
        unsigned = array("I")
        for row in rows:
            unsigned.fromlist(row)
        return np.frombuffer(unsigned, np.uintc).astype(np.int64)
    packed = bytearray().join([struct.pack(f"{len(row)}q", *row) for row in rows])
    return np.frombuffer(packed, np.int64)


def _numbers(values: Array, parts: Sequence[Any]) -> Array:
    """Refuse what is not numbers. NumPy makes unsigned, floats or objects of huge integers."""
    kind = values.dtype.kind
    if kind not in "biufO" or (kind == "O" and not kinds(parts) <= {"i", "b"}):
        raise ValueError("it mixes numbers with other things")
    if kind in "ufO" and values.dtype.itemsize == 8 and values.size:
        is_huge = values.max() >= 2**63 or kind == "O"
        if is_huge and "f" not in kinds(parts):
            raise OverflowError
    return values


def all_numbers(value: Any) -> Array:
    """Collect every number in a value, however deep and ragged, as floats. None becomes NaN.

    >>> all_numbers([[1, None], [np.array([[2]]), "text"]]).tolist()
    [1.0, nan, 2.0]
    """
    value = from_tensor(value)
    if isinstance(value, str | bytes):
        return np.zeros(0)
    with suppress(ValueError, TypeError, OverflowError, RuntimeError):  # Ragged, or tensors.
        return np.asarray(value, np.float64).ravel()
    parts = map(all_numbers, value) if is_sequence(value) else ()
    return np.concatenate([np.zeros(0), *parts])
