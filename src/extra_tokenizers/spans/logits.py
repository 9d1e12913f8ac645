"""Pairing each window with its logits, and with the text that it came from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from extra_tokenizers.containers import from_tensor
from extra_tokenizers.encoding.outputs import OWNERS
from extra_tokenizers.encoding.rows import OFFSETS
from extra_tokenizers.ragged import Array, boundaries, lengths_of
from extra_tokenizers.spans.windows import PADDING_SIDE

_SPECIAL, _TRAINER_FILL = "special_tokens_mask", -100


class Windows:
    """What an encoder has written about the windows of `texts`."""

    def __init__(self, windows: Any, texts: Sequence[Any]) -> None:
        table = _read(windows, [OWNERS, OFFSETS, _SPECIAL])
        self._pads_left = PADDING_SIDE in table.column_names
        owners = table[OWNERS].to_pylist()
        if {*owners} != {*range(len(texts))}:
            raise ValueError(
                f"data has {len(texts)} rows, but the windows come from {len({*owners})}, up to "
                f"row {max(owners, default=0)}. Pass the encoded data, and all of its windows."
            )
        self.offsets: list[Array] = []
        self.is_special: list[Array] = []
        if owners:
            offsets, special = (table[name].combine_chunks() for name in (OFFSETS, _SPECIAL))
            cuts = boundaries(special.value_lengths().to_numpy())[1:-1]
            self.offsets = np.split(offsets.flatten().flatten().to_numpy().reshape(-1, 2), cuts)
            self.is_special = np.split(special.flatten().to_numpy() != 0, cuts)
        self.by_text: list[list[int]] = [[] for _ in texts]
        """The numbers of each text's windows."""
        for number, row in enumerate(owners):
            self.by_text[row].append(number)
            if (end := self.offsets[number].max(initial=0)) > len(texts[row]):
                raise ValueError(
                    f"Row {row} has a text of length {len(texts[row])}, but its windows reach "
                    f"{end}. Pass the data that was encoded, in the same order."
                )

    def unpad(self, logits: Any, name: str, shape: tuple[int, ...] = ()) -> list[Array]:
        """Each window's logits without the padding. `shape` is that of one token's."""
        logits = from_tensor(logits)
        if len(logits) != len(self.offsets):
            raise ValueError(
                f"There are {len(self.offsets)} windows, but {len(logits)} rows of {name}."
            )
        rows = []
        for number, (row, length) in enumerate(zip(logits, lengths_of(self.offsets), strict=True)):
            row = np.asarray(from_tensor(row))
            if row.ndim == len(shape) + 2 and len(row) == 1:
                row = row[0]  # What a model gives for one window.
            if row.ndim != len(shape) + 1 or row.shape[1:] != shape or len(row) < length:
                raise ValueError(
                    f"Window {number} needs {name} of the shape {[int(length), *shape]}, or with "
                    f"more tokens if padded, but got {list(row.shape)}."
                )
            end = length
            if self._pads_left:  # `Trainer` then fills narrower batches up on the right.
                is_real = (row != _TRAINER_FILL).any(axis=tuple(range(1, row.ndim)))
                end = max(length, np.flatnonzero(is_real).max(initial=-1) + 1)
            rows.append(row[end - length : end])
            if np.isnan(rows[-1]).any():
                raise ValueError(f"The {name} of window {number} hold NaN.")
        return rows


def softmax(logits: Array) -> Array:
    """Probabilities along the last axis.

    >>> softmax(np.array([1, 1])).tolist()
    [0.5, 0.5]
    """
    odds = np.exp(logits.astype(float) - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)  # type: ignore[no-any-return]


def _read(windows: Any, names: list[str]) -> pa.Table:
    from datasets import Dataset  # Slow to import, and needed only here.

    if not isinstance(windows, Dataset):
        rows = list(windows)
        present = [name for name in (*names, PADDING_SIDE) if not rows or name in rows[0]]
        windows = Dataset.from_dict({name: [row[name] for row in rows] for name in present})
    if absent := [name for name in names if name not in windows.column_names]:
        raise ValueError(
            f"The windows have no column {absent[0]!r}. Pass them as they were encoded."
        )
    present = [name for name in (*names, PADDING_SIDE) if name in windows.column_names]
    return windows.select_columns(present).with_format("arrow")[:]
