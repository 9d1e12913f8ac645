"""From characters' readings to tokens' rows. Only this module reads offsets from an `Encoding`.

A token that spans exactly one character gets its reading. Any other token gets none, and that
covers special tokens and padding, whose spans are empty. Without context, the token's own spelling
decides instead.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import Any

import numpy as np

from extra_tokenizers.inputs import Row, Side
from extra_tokenizers.pinyin.transcriber import Transcriber


class PinyinAnnotator:
    """Gives each token its syllable's number, which is its row in the tables of `pinyin_ids`."""

    def __init__(self, transcriber: Transcriber) -> None:
        self.transcriber, self.rows = transcriber, transcriber.rows
        self.table, self.compact_table = np.array(self.rows, np.int64), np.array(self.rows, np.int8)

    def __reduce__(self) -> tuple[type["PinyinAnnotator"], tuple[Transcriber]]:
        return PinyinAnnotator, (self.transcriber,)

    def annotate(
        self, rows: Sequence[Row], encodings: Sequence[Any], owners: Iterable[int]
    ) -> list[list[int]]:
        """Each token's syllable number. `owners` says which row each encoding was cut from."""
        texts = [side if isinstance(side, str) else "".join(side) for row in rows for side in row]
        readings = iter(self.transcriber.read(texts))
        sides = [[(next(readings), _word_starts(side)) for side in row] for row in rows]
        placed = [_place(each, sides[row]) for each, row in zip(encodings, owners, strict=True)]
        if self.transcriber.context != "none":
            return placed
        alone = self.transcriber.read_token
        return [
            [fixed or alone(token) for fixed, token in zip(row, encoding.tokens, strict=True)]
            for row, encoding in zip(placed, encodings, strict=True)
        ]


def word_spans(encoding: Any) -> Iterator[tuple[int, tuple[int, int]]]:
    """The first token and the span of each word, in an encoding that has no special tokens."""
    offsets = encoding.offsets
    for _, group in groupby(range(len(offsets)), encoding.word_ids.__getitem__):
        tokens = [*group]
        yield tokens[0], (offsets[tokens[0]][0], offsets[tokens[-1]][1])


def _word_starts(side: Side) -> list[int] | None:
    return None if isinstance(side, str) else [*accumulate(map(len, side), initial=0)]


def _place(encoding: Any, sides: list[tuple[Sequence[int], list[int] | None]]) -> list[int]:
    readings, starts = sides[0]
    if len(sides) == 1 and starts is None:
        return [readings[start] if end - start == 1 else 0 for start, end in encoding.offsets]
    placed = []
    tokens = zip(encoding.offsets, encoding.sequence_ids, encoding.word_ids, strict=True)
    for (start, end), side, word in tokens:
        if end - start == 1:
            readings, starts = sides[side]
            # Offsets of pre-split input count from the start of the word.
            placed.append(readings[start if starts is None else starts[word] + start])
        else:
            placed.append(0)
    return placed
