"""Pairing stored windows with a model's outputs, and checking that they belong together."""

from collections.abc import Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Union

import numpy as np
import pyarrow as pa

from extra_tokenizers.collators.names import IGNORE
from extra_tokenizers.encoding.outputs import OVERFLOW_MAPPING
from extra_tokenizers.encoding.rows import OFFSETS
from extra_tokenizers.spans.mapping import PADDING_SIDE, WINDOW_COUNT, WINDOW_NUMBER
from extra_tokenizers.utils.aliases import Numbers, Split
from extra_tokenizers.utils.containers import from_tensor
from extra_tokenizers.utils.ragged import Array, boundaries

if TYPE_CHECKING:
    from transformers.trainer_utils import EvalPrediction, PredictionOutput

POSITIONS = ("start_positions", "end_positions")
SPECIAL = "special_tokens_mask"
_OPTIONAL = (PADDING_SIDE, WINDOW_NUMBER, WINDOW_COUNT, "labels", *POSITIONS)
_CAUSES = (
    "They may be another split's: entity_metrics and answer_metrics take a dict of splits, and "
    'find the right one. Or Trainer has shuffled the rows, as train_sampling_strategy="group_by_'
    'length" does in predict and evaluate too. Turn that off there, or use predict_entities or '
    "predict_answers. Or dataloader_drop_last=True has left out the last batch, which it does in "
    "evaluation too."
)

Logits: TypeAlias = Union["EvalPrediction", "PredictionOutput", Numbers]
"""What `Trainer` gives, one padded array, or a list with an array for each window or batch."""


class OtherWindowsError(ValueError):
    """The logits do not belong to these windows, in this order."""

    def __init__(self, finding: str) -> None:
        super().__init__(f"{finding} {_CAUSES}")


class Window(NamedTuple):
    """What decoding needs of one window. Each array has an entry for each token."""

    offsets: Array
    is_special: Array
    logits: Array
    """One for each label, or one for the start and one for the end. Or the label's id alone."""


class StoredWindows:
    """The windows that an encoder has made of `texts`. The `rejected` rows need have none."""

    def __init__(
        self, windows: Split, texts: Sequence[Any], rejected: Set[int] = frozenset()
    ) -> None:
        table = _read(windows)
        self._table = table
        examples = table[OVERFLOW_MAPPING].to_pylist()
        if {*examples, *rejected} != {*range(len(texts))}:
            raise ValueError(
                f"data has {len(texts)} rows, but the windows come from {len({*examples})}, up to "
                f"row {max(examples, default=0)}. Pass the encoded data, and all of its windows."
            )
        self._offsets: list[Array] = []
        self._is_special: list[Array] = []
        if examples:
            offsets, special = (table[name].combine_chunks() for name in (OFFSETS, SPECIAL))
            cuts = boundaries(special.value_lengths().to_numpy())[1:-1]
            self._offsets = np.split(offsets.flatten().flatten().to_numpy().reshape(-1, 2), cuts)
            self._is_special = np.split(special.flatten().to_numpy() != 0, cuts)
        self._by_text: list[list[int]] = [[] for _ in texts]
        for number, row in enumerate(examples):
            self._by_text[row].append(number)
            end = self._offsets[number].max(initial=0)
            if end > len(texts[row]):
                raise ValueError(
                    f"Row {row} has a text of length {len(texts[row])}, but its windows reach "
                    f"{end}. Pass the data that was encoded, in the same order."
                )
        if {WINDOW_NUMBER, WINDOW_COUNT} <= {*table.column_names}:
            self._check_complete(table[WINDOW_NUMBER].to_pylist(), table[WINDOW_COUNT].to_pylist())

    def with_tag_logits(self, given: Logits, label_count: int) -> list[list[Window]]:
        """Each text's windows, with their rows of a token classifier's logits or argmax ids."""
        (logits,) = _pick_outputs(_prefer_ids(getattr(given, "predictions", given)), ["logits"])
        label_ids = getattr(given, "label_ids", None)
        label_rows = None
        if label_ids is not None and "labels" in self._table.column_names:
            label_rows = self._rows(label_ids, "label_ids", 1)
        if _are_ids(logits, label_count, len(self._offsets)):
            rows, places = self._unpad_ids(logits, label_rows)
            rows = [check_ids(row, label_count) for row in rows]
        else:
            rows, places = self._unpad(logits, "logits", (label_count,))
        if label_rows is not None:
            padded = zip(label_rows, places, strict=True)
            _check_labels([row[place].tolist() for row, place in padded], self._table["labels"])
        return self._group(rows)

    def _unpad_ids(
        self, ids: Any, label_rows: list[Array] | None
    ) -> tuple[list[Array], list[slice]]:
        """`_unpad` for tag ids, and where each window lies in its row of `label_ids`.

        To join processes, `Trainer` fills logits up on the right, and argmax makes 0 of that fill.
        So after left padding, only the labels show where a window ends.
        """
        if PADDING_SIDE not in self._table.column_names:
            return self._unpad(ids, "logits")
        id_rows = [row[row != IGNORE] for row in self._rows(ids, "logits", 1)]
        lengths = [len(offsets) for offsets in self._offsets]
        if label_rows is None:
            if any(
                len(row) > size and row[-1] == 0 for row, size in zip(id_rows, lengths, strict=True)
            ):
                raise ValueError(
                    "These ids were padded on the left, and with several processes Trainer adds "
                    "zeros on the right too, so their place is unknown. Pass the logits, or "
                    "Trainer's whole result for labelled windows, or pad on the right."
                )
            return self._unpad(id_rows, "logits")
        places = []
        for number, stored in enumerate(self._table["labels"].to_pylist()):
            shift = max(_last_label(label_rows[number]) - _last_label(np.array(stored)), 0)
            places.append(slice(shift, shift + len(stored)))
            if len(id_rows[number]) > len(stored):  # A CRF's rows may have no padding at all.
                id_rows[number] = id_rows[number][places[-1]]
        return self._unpad(id_rows, "logits")[0], places

    def with_position_logits(self, given: Logits, end_logits: Logits | None) -> list[list[Window]]:
        """Each text's windows, with their rows of start and end logits."""
        names = ["start_logits", "end_logits"]
        both = [given, end_logits]
        if end_logits is None:
            both = _pick_outputs(getattr(given, "predictions", given), names)
        (starts, places), (ends, _) = map(self._unpad, both, names)
        label_ids = getattr(given, "label_ids", None)
        if label_ids is not None and {*POSITIONS} <= {*self._table.column_names}:
            for name, values in zip(POSITIONS, _pick_outputs(label_ids, POSITIONS), strict=True):
                padded = zip(self._rows(values, "label_ids", 0), places, strict=True)
                _check_labels(
                    [int(value) - place.start for value, place in padded], self._table[name]
                )
        return self._group([np.stack(pair, axis=1) for pair in zip(starts, ends, strict=True)])

    def _group(self, logits: list[Array]) -> list[list[Window]]:
        windows = [*map(Window, self._offsets, self._is_special, logits)]
        return [[windows[number] for number in numbers] for numbers in self._by_text]

    def _check_complete(self, numbers: list[int], counts: list[int]) -> None:
        for row, window_indices in enumerate(self._by_text):
            present = len({numbers[index] for index in window_indices})
            expected = counts[window_indices[0]] if window_indices else 0
            if present < expected:
                raise ValueError(
                    f"Row {row} was cut into {expected} windows, but only {present} of them "
                    "are here. Pass all of its windows."
                )

    def _rows(self, values: Any, name: str, ndim: int) -> list[Array]:
        """A row of `ndim` axes for each window, from one array, or a list of rows or of batches."""
        rows: list[Array] = []
        for item in from_tensor(values):
            if ndim == 1 and _is_batch_of_lists(item):  # A CRF's ids differ in length.
                rows += map(np.asarray, item)
                continue
            item = np.asarray(from_tensor(item))
            # A tuple of batches is not accepted: it may be one batch's start and end logits.
            is_batch = item.ndim == ndim + 1 and (isinstance(values, list) or len(item) == 1)
            rows += [*item] if is_batch else [item]
        if len(rows) != len(self._offsets):
            raise OtherWindowsError(
                f"There are {len(self._offsets)} windows, but {len(rows)} rows of {name}."
            )
        return rows

    def _unpad(
        self, logits: Any, name: str, shape: tuple[int, ...] = ()
    ) -> tuple[list[Array], list[slice]]:
        """Each window's logits, and where they lie in its padded row. `shape` is one token's."""
        rows = []
        places = []
        pads_left = PADDING_SIDE in self._table.column_names
        for number, row in enumerate(self._rows(logits, name, len(shape) + 1)):
            length = len(self._offsets[number])
            has_right_axes = row.ndim == len(shape) + 1 and row.shape[1:] == shape
            if not has_right_axes or len(row) < length:
                error = OtherWindowsError if has_right_axes else ValueError
                raise error(
                    f"Window {number} needs {name} of the shape {[length, *shape]}, or with more "
                    f"tokens if padded, but got {list(row.shape)}."
                )
            # To join batches, `Trainer` fills the narrower ones up on the right with -100.
            is_real = (row != IGNORE).any(axis=tuple(range(1, row.ndim)))
            end = length
            if pads_left:
                end = max(length, np.flatnonzero(is_real).max(initial=-1) + 1)
            place = slice(end - length, end)
            if not is_real[place].all():
                raise OtherWindowsError(
                    f"The {name} of window {number} hold Trainer's fill of -100, so they belong to "
                    "a shorter window."
                )
            places.append(place)
            rows.append(check_finite(row[place], f"The {name} of window {number}"))
        return rows, places


def _last_label(labels: Array) -> int:
    return int(np.flatnonzero(labels != IGNORE).max(initial=-1))


def _is_batch_of_lists(item: Any) -> bool:
    """Whether these are rows that differ in length, and so make no array."""
    if not (isinstance(item, list) and all(isinstance(row, list) for row in item)):
        return False
    return len(set(map(len, item))) > 1


def _prefer_ids(outputs: Any) -> Any:
    """Of a CRF's emissions and its decoded ids, the ids. Any other outputs as they are."""
    if isinstance(outputs, list) and outputs and isinstance(outputs[0], tuple):
        return [*map(_prefer_ids, outputs)]
    if not (isinstance(outputs, tuple) and len(outputs) == 2):
        return outputs
    by_axes = {getattr(output, "ndim", None): output for output in outputs}
    if by_axes.keys() == {2, 3} and np.asarray(from_tensor(by_axes[2])).dtype.kind in "iu":
        return by_axes[2]
    return outputs


def check_ids(ids: Array, label_count: int) -> Array:
    """Return ids that each name a label."""
    if not ((ids >= 0) & (ids < label_count)).all():
        raise ValueError(f"Predicted ids must be from 0 to {label_count - 1}, as labels' are.")
    return ids


def check_finite(logits: Array, what: str) -> Array:
    """Return logits that hold neither NaN nor infinity. Minus infinity only rules a choice out."""
    if np.isnan(logits).any():
        raise ValueError(f"{what} hold NaN.")
    if (logits == np.inf).any():
        raise ValueError(f"{what} hold infinity. In float16, the model may have overflowed.")
    return logits


def softmax(logits: Array) -> Array:
    """Probabilities along the last axis.

    >>> softmax(np.array([1, 1])).tolist()
    [0.5, 0.5]
    """
    highest = logits.max(axis=-1, keepdims=True)
    if (highest == -np.inf).any():
        raise ValueError("The logits are minus infinity for every choice.")
    odds = np.exp(logits.astype(float) - highest)
    return odds / odds.sum(axis=-1, keepdims=True)  # type: ignore[no-any-return]


def _pick_outputs(value: Any, names: Sequence[str]) -> list[Any]:
    """The named outputs, which a model gives first. Hidden states and attentions may follow.

    `Trainer` gives a tuple of outputs, or a list with such a tuple for each batch.

    >>> _pick_outputs([("start 0", "end 0"), ("start 1", "end 1")], ["start", "end"])
    [['start 0', 'start 1'], ['end 0', 'end 1']]
    """

    def has_outputs(outputs: Any) -> bool:
        if not (isinstance(outputs, tuple) and len(outputs) > 1):
            return isinstance(outputs, Mapping) and all(name in outputs for name in names)
        return len(names) > 1 or (
            isinstance(outputs[-1], tuple) and not isinstance(outputs[0], tuple)
        )

    if isinstance(value, list) and value and all(map(has_outputs, value)):
        batches = [_pick_outputs(batch, names) for batch in value]
        return [*map(list, zip(*batches, strict=True))]
    if has_outputs(value):
        return [value[key] for key in (names if isinstance(value, Mapping) else range(len(names)))]
    if len(names) > 1:
        raise TypeError(f"Pass both {' and '.join(names)}, or the whole result of Trainer.predict.")
    return [value]


def _are_ids(logits: Any, label_count: int, window_count: int) -> bool:
    """Whether these are argmax ids. Logits may be integers too, but have an axis of labels."""
    if not len(logits):
        return False
    if _is_batch_of_lists(logits[0]):
        return True
    first = np.asarray(from_tensor(logits[0]))
    if first.dtype.kind not in "iu":
        return False
    has_labels = first.shape[1:] == (label_count,) and len(logits) == window_count
    return first.ndim == 1 or (first.ndim == 2 and not (has_labels and len(first) > 1))


def _check_labels(given: list[Any], stored: pa.ChunkedArray) -> None:
    for number, (found, expected) in enumerate(zip(given, stored.to_pylist(), strict=True)):
        if found != expected:
            raise OtherWindowsError(
                f"The label_ids of row {number} are not those of window {number}, so neither are "
                "its logits, unless the tokenizer's padding_side has changed since encoding."
            )


def _read(windows: Any) -> pa.Table:
    from datasets import Dataset  # Slow to import, and needed only here.

    needed = OVERFLOW_MAPPING, OFFSETS, SPECIAL
    if not isinstance(windows, Dataset):
        rows = list(windows)
        present = [name for name in (*needed, *_OPTIONAL) if not rows or name in rows[0]]
        windows = Dataset.from_dict({name: [row[name] for row in rows] for name in present})
    absent = [name for name in needed if name not in windows.column_names]
    if absent:
        raise ValueError(
            f"The windows have no column {absent[0]!r}. Pass them as they were encoded."
        )
    present = [name for name in (*needed, *_OPTIONAL) if name in windows.column_names]
    return windows.select_columns(present).with_format("arrow")[:]
