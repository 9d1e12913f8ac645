"""Writing predicted tokens back into the raw text."""

from collections.abc import Iterator, Mapping
from itertools import compress
from operator import eq
from typing import Any, TypeAlias

import numpy as np
from transformers.utils.generic import to_py_obj

from extra_tokenizers.pinyin.han import han_char, is_han
from extra_tokenizers.utils.containers import as_list
from extra_tokenizers.validation.texts import check_text

PlacedIds: TypeAlias = list[tuple[int, int, int]]
"""Each token's start and end in the text, and its id."""

_ADVICE = "Pass the call's result as encoding=, or for padding its attention_mask."


def rewrite(tokenizer: Any, text: Any, input_ids: Any, attention_mask: Any, encoding: Any) -> Any:
    """The corrected text, or texts. Of windows that overlap, the one with most context counts."""
    texts = [text] if (items := as_list(text)) is None else items
    rows = _rows(input_ids, "input_ids")
    own = [_tokens(tokenizer, check_text(each, tokenizer.max_text_chars)) for each in texts]
    if isinstance(attention_mask, Mapping):
        attention_mask, encoding = None, attention_mask
    if getattr(encoding, "is_fast", False) or "offset_mapping" in (encoding or ()):
        placed = [*_by_encoding(encoding, own, rows)]
    else:
        if len(texts) != len(rows):
            raise ValueError(
                f"There are {len(texts)} texts but {len(rows)} rows of input_ids. Windows need "
                "encoding=, with their offsets."
            )
        mask = encoding.get("attention_mask", attention_mask) if encoding else attention_mask
        rows = rows if mask is None else _unpadded(rows, _rows(mask, "attention_mask"))
        placed = [
            (number, _by_ids(tokenizer, own[number], row, mask is not None))
            for number, row in enumerate(rows)
        ]

    chars = [*map(list, texts)]
    contexts = dict[tuple[int, int], int]()
    unchanged = [*map(set, own)]
    for number, predicted in placed:
        for at, (start, end, new) in enumerate(predicted):
            context = min(at, len(predicted) - 1 - at)
            if new == -100 or context <= contexts.get((number, start), -1):
                continue
            token = tokenizer.convert_ids_to_tokens(new) if 0 <= new < 2**32 else None
            if token is None:
                raise ValueError(f"input_ids holds {new}, which is not an id of this vocabulary.")
            old = texts[number][start]
            contexts[number, start] = context
            if end - start == 1 and is_han(old):
                is_new = (start, end, new) not in unchanged[number]
                chars[number][start] = (is_new and han_char(token)) or old
    return "".join(chars[0]) if items is None else [*map("".join, chars)]


def _rows(values: Any, name: str) -> list[list[int]]:
    """One row or several, as several."""
    rows = to_py_obj(values)
    if not isinstance(rows, list):
        raise TypeError(f"{name} must be a list, an array or a tensor, not {values!r}.")
    rows = [rows] if rows and not isinstance(rows[0], list) else rows
    if not all(isinstance(row, list) and all(isinstance(x, int) for x in row) for row in rows):
        raise TypeError(f"{name} must be rows of integers. For logits, pass their argmax.")
    return rows


def _tokens(tokenizer: Any, text: str) -> PlacedIds:
    encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    pairs = zip(encoded["offset_mapping"], encoded["input_ids"], strict=True)
    return [(start, end, index) for (start, end), index in pairs]


def _unpadded(rows: list[list[int]], masks: list[list[int]]) -> list[list[int]]:
    if [*map(len, rows)] != [*map(len, masks)]:
        raise ValueError("attention_mask must have the shape of input_ids.")
    return [[*compress(row, mask)] for row, mask in zip(rows, masks, strict=True)]


def _by_encoding(
    encoding: Any, own: list[PlacedIds], rows: list[list[int]]
) -> Iterator[tuple[int, PlacedIds]]:
    """Each row's text, and its ids at the spans that the encoding gives them."""
    if getattr(encoding, "is_fast", False):
        ids = [each.ids for each in encoding.encodings]
        spans = [each.offsets for each in encoding.encodings]
        sides = [each.sequence_ids for each in encoding.encodings]
    else:
        ids = _rows(encoding["input_ids"], "encoding")
        spans = to_py_obj(encoding["offset_mapping"])
        spans = spans if np.ndim(spans[0]) == 2 else [spans]
        sides = _rows(encoding.get("token_type_ids", [[0] * len(row) for row in ids]), "encoding")
    in_turn = [0] * len(ids) if len(own) == 1 else [*range(len(ids))]
    owners = to_py_obj(encoding.get("overflow_to_sample_mapping", in_turn))
    if [*map(len, ids)] != [*map(len, rows)] or {*owners} != {*range(len(own))}:
        raise ValueError("The encoding must have the shape of input_ids, and be that of the texts.")
    known = [*map(set, own)]
    for number, *columns in zip(owners, spans, sides, ids, rows, strict=True):
        tokens = [each for each in zip(*columns, strict=True) if each[0][1] and not each[1]]
        if not {(*span, old) for span, _, old, _ in tokens} <= known[number]:
            raise ValueError(f"The encoding's tokens are not those of text {number}.")
        yield number, [(start, end, new) for (start, end), _, _, new in tokens]


def _by_ids(tokenizer: Any, own: PlacedIds, row: list[int], is_unpadded: bool) -> PlacedIds:
    """A row's ids at the text's spans. Infer the padding and truncation from the row, or raise."""
    ids = [index for *_, index in own]
    whole = len(own) + 2
    body = None if is_unpadded and len(row) == whole else _between_marks(tokenizer, ids, row)
    is_guessed = body is None and not is_unpadded and len(row) > whole
    if is_guessed:
        body = (row[-whole:] if tokenizer.padding_side == "left" else row[:whole])[1:-1]
    elif body is None and (is_unpadded or len(row) in (whole, tokenizer.model_max_length)):
        body = row[1:-1]
    if body is None or len(body) > len(own):
        raise ValueError(
            f"input_ids has {len(row) if body is None else len(body) + 2} ids, but the text has "
            f"{whole} tokens, special tokens included. {_ADVICE}"
        )
    first = len(own) - len(body) if tokenizer.truncation_side == "left" else 0
    kept = sum(map(eq, body, ids[first:]))
    # Most of a text stays as it is. So a wrong place shows in that another would keep more of it.
    elsewhere = _most_kept(body, ids) if len(body) < len(ids) else _most_kept(ids, row)
    changed = len(body) - kept - body.count(-100)
    if elsewhere > max(kept, len(body) // 2, 1) or (is_guessed and changed > max(kept, 2)):
        raise ValueError(f"input_ids does not line up with the text's tokens. {_ADVICE}")
    return [(start, end, new) for (start, end, _), new in zip(own[first:], body, strict=False)]


def _between_marks(tokenizer: Any, ids: list[int], row: list[int]) -> list[int] | None:
    """The ids between `[CLS]` and `[SEP]`, if both are there. The text may hold `[SEP]` itself."""
    if tokenizer.cls_token_id not in row:
        return None
    body = row[row.index(tokenizer.cls_token_id) + 1 :]
    for at, index in enumerate(body):
        if index == tokenizer.sep_token_id and ids[at : at + 1] != [index]:
            return body[:at]
    return None


def _most_kept(short: list[int], long: list[int]) -> int:
    """The most ids that agree, wherever the one run lies within the other.

    >>> _most_kept([2, 9, 4], [1, 2, 3, 4])
    2
    """
    counts = np.zeros(len(long) - len(short) + 1, int)
    others = np.array(long)
    for at, index in enumerate(short):
        counts += others[at : at + len(counts)] == index
    return int(counts.max())
