"""`pinyin_ids` as an output, and from them to syllables and their parts, and back."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from transformers.utils.generic import to_py_obj

from extra_tokenizers.encoding import placing
from extra_tokenizers.encoding.prepared_output import PreparedOutput, prepare
from extra_tokenizers.encoding.token_output import TokenOutput
from extra_tokenizers.encoding.tokens import Offsets
from extra_tokenizers.pinyin.syllables import WIDTH, parts
from extra_tokenizers.pinyin.transcriber import Transcriber
from extra_tokenizers.utils.aliases import Numbers
from extra_tokenizers.utils.batch import Given, Side
from extra_tokenizers.utils.containers import as_list
from extra_tokenizers.utils.packing import unpack
from extra_tokenizers.utils.ragged import Array, boundaries, flatten, lengths_of
from extra_tokenizers.utils.tensor_types import map_rows

PINYIN = "pinyin_ids"


class PinyinDescription(TokenOutput):
    """`pinyin_ids`, as `extra_outputs` gives it."""

    def __init__(self, transcriber: Transcriber, by_id: Sequence[int] | None) -> None:
        super().__init__(
            PINYIN,
            by_character=transcriber.read_one,
            by_id=by_id,
            entries=transcriber.table,
            dtype="int8",
            special=0,
            single_characters_only=True,
        )
        self.transcriber = transcriber


class PinyinOutput(PreparedOutput):
    """`pinyin_ids` in the engine. It reads a whole batch at once, and takes syllables as values.

    As in the published models' training, pre-split words are joined without spaces, and a token
    that starts with a blank has no reading.
    """

    def __init__(self, description: PinyinDescription) -> None:
        super().__init__(description)
        self.option = "pinyin"
        self.transcriber = description.transcriber

    def parse(
        self, rows: list[object], texts: Sequence[Side], option: str, first_row: int
    ) -> Given:
        numbers = [
            self.transcriber.parse(
                row, text if isinstance(text, str) else "".join(text), f"{option}, row {number}"
            )
            for number, (row, text) in enumerate(zip(rows, texts, strict=True), first_row)
        ]
        by_char = flatten(numbers, np.uint16)
        return Given(by_char, by_char != 0, boundaries(lengths_of(numbers)))

    def number_tokens(self, ids: Array, places: placing.Places, given: Given | None) -> Array:
        lines, starts, lengths = places.in_sentences(with_spaces=False)
        by_char = self.transcriber.read(lines)
        if given:
            chosen = placing.with_line_breaks(given.values, lines)
            by_char = np.where(chosen, chosen, by_char)
        return placing.place(self, by_char, ids, starts, lengths)

    def number_short_text(self, text: str, ids: list[int], offsets: Offsets) -> list[int]:
        return placing.place_in_lists(self, self.transcriber.read_one(text), ids, offsets)


prepare.register(PinyinDescription, PinyinOutput)


def decode_pinyin(transcriber: Transcriber, pinyin_ids: Any) -> Any:
    ids = unpack(PINYIN, pinyin_ids)
    ids = as_list(ids)
    if ids is None:
        raise TypeError(f"pinyin_ids must be a list, an array or a tensor, not {pinyin_ids!r}.")
    if len(ids) == 0 or isinstance(ids[0], bytes | str | list | tuple) or np.ndim(ids[0]):
        return [decode_pinyin(transcriber, item) for item in ids]
    _check_width(len(ids))
    ids = to_py_obj(ids)
    syllables = [transcriber.decode(ids[i : i + WIDTH]) for i in range(0, len(ids), WIDTH)]
    return syllables[0] if len(syllables) == 1 else syllables


def encode_pinyin(transcriber: Transcriber, syllables: Any) -> list[Any] | Array:
    if isinstance(syllables, np.ndarray) and not (syllables.size and np.ndim(syllables.flat[0])):
        # An array has few distinct syllables, and each is encoded once.
        texts = np.where(np.equal(syllables.astype(object), None), "", syllables).astype(str)  # type: ignore[call-overload]
        distinct, inverse = np.unique(texts, return_inverse=True)
        rows = np.array(encode_pinyin(transcriber, distinct.tolist()), np.int64).reshape(-1, WIDTH)
        return rows.take(inverse.reshape(syllables.shape), axis=0)
    if syllables is None or isinstance(syllables, str):
        return transcriber.encode(syllables)
    items = as_list(syllables)
    if items is None:
        raise TypeError(f"A syllable must be a string such as 'mao1', or None, not {syllables!r}.")
    return [encode_pinyin(transcriber, item) for item in items]


def split_pinyin(transcriber: Transcriber, pinyin_ids: Any) -> Numbers:
    if isinstance(pinyin_ids, bytes | str):
        unpacked = unpack(PINYIN, pinyin_ids)
        return np.asarray(split_pinyin(transcriber, unpacked)).tolist()  # type: ignore[no-any-return]
    if np.iterable(pinyin_ids) and isinstance(next(iter(pinyin_ids), None), bytes | str):
        return [split_pinyin(transcriber, row) for row in pinyin_ids]
    return map_rows(partial(_split, transcriber), pinyin_ids, PINYIN)


def _split(transcriber: Transcriber, ids: Array) -> Array:
    """Eight ids fit one 64-bit number, so each distinct syllable is found and split once.

    ids      [18, 6, 20, 1, 0, 0, 0, 0]
    number   0x01_14_06_12
    parts    [6, 5, 1], for m, ao and the first tone
    """
    width = ids.shape[-1] if ids.ndim else 1
    _check_width(width)
    rows = ids.reshape(-1, WIDTH)
    for row in rows[((rows < 0) | (rows > 255)).any(1)][:1]:
        transcriber.decode(row.tolist())  # Raises.
    numbers, inverse = np.unique(rows.astype(np.uint8, "C").view(np.uint64), return_inverse=True)
    distinct = numbers.view(np.uint8).reshape(-1, WIDTH).tolist()
    table = np.array([parts(transcriber.decode(row)) for row in distinct], np.int64).reshape(-1, 3)
    flat = () if width == WIDTH else (width // WIDTH,)
    return table.take(inverse.reshape((*ids.shape[:-1], *flat)), axis=0)


def _check_width(width: int) -> None:
    if width % WIDTH:
        raise ValueError(f"pinyin_ids come in rows of {WIDTH}, but here are {width}.")
