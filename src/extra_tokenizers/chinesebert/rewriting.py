"""Writing predicted tokens back into the raw text."""

from collections.abc import Iterator, Mapping
from itertools import compress
from operator import eq
from typing import Any, TypeAlias

import numpy as np
from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast
from transformers.utils.generic import to_py_obj

from extra_tokenizers.pinyin.han import han_char, is_han
from extra_tokenizers.utils.aliases import Numbers, Texts
from extra_tokenizers.utils.containers import as_list
from extra_tokenizers.utils.overlaps import context_of, with_most_context
from extra_tokenizers.validation.texts import check_text

PlacedIds: TypeAlias = list[tuple[int, int, int]]
"""Each token's start and end in the text, and its id."""

_ADVICE = "Pass the call's result as encoding=, or for padding its attention_mask."


def rewrite(
    tokenizer: PreTrainedTokenizerFast,
    text: str | Texts,
    input_ids: Numbers,
    attention_mask: Numbers | None,
    encoding: Mapping[str, Any] | None,
) -> str | list[str]:
    """Do the work of `ChineseBertTokenizer.rewrite`."""
    batch = as_list(text)
    texts: list[Any] = [text] if batch is None else batch
    rows = _rows(input_ids, "input_ids")
    originals = [_tokens(tokenizer, check_text(text, tokenizer.max_text_chars)) for text in texts]
    if encoding and (getattr(encoding, "is_fast", False) or "offset_mapping" in encoding):
        windows = list(_by_encoding(encoding, originals, rows))
    else:
        if len(texts) != len(rows):
            raise ValueError(
                f"There are {len(texts)} texts but {len(rows)} rows of input_ids. Windows need "
                "encoding=, with their offsets."
            )
        mask = encoding.get("attention_mask", attention_mask) if encoding else attention_mask
        if mask is not None:
            rows = _unpadded(rows, _rows(mask, "attention_mask"))
        windows = [
            (number, _by_ids(tokenizer, originals[number], row, mask is not None))
            for number, row in enumerate(rows)
        ]
    corrected = _write_back(tokenizer, texts, originals, windows)
    return corrected[0] if batch is None else corrected


def _write_back(
    tokenizer: PreTrainedTokenizerFast,
    texts: list[str],
    originals: list[PlacedIds],
    windows: list[tuple[int, PlacedIds]],
) -> list[str]:
    """Write the predictions into the texts. Each window comes with the number of its text."""
    by_text: list[list[PlacedIds]] = [[] for _ in texts]
    for number, predicted in windows:
        by_text[number].append(predicted)
    corrected = []
    for text, original, text_windows in zip(texts, originals, by_text, strict=True):
        chars = list(text)
        original_tokens = set(original)
        for start, end, new_id in _merged(text_windows):
            token = tokenizer.convert_ids_to_tokens(new_id) if 0 <= new_id < 2**32 else None
            if token is None:
                raise ValueError(
                    f"input_ids holds {new_id}, which is not an id of this vocabulary."
                )
            # An unchanged id keeps the character as it was typed, before any normalizing.
            is_changed = (start, end, new_id) not in original_tokens
            if is_changed and end - start == 1 and is_han(text[start]):
                chars[start] = han_char(str(token)) or text[start]
        corrected.append("".join(chars))
    return corrected


def _merged(windows: list[PlacedIds]) -> PlacedIds:
    """Merge one text's windows. Where they overlap, take the prediction with the most context."""
    tokens: PlacedIds = []
    contexts = []
    for window in windows:
        window_contexts = context_of(np.arange(len(window)), 0, len(window) - 1)
        for token, context in zip(window, window_contexts.tolist(), strict=True):
            if token[2] != -100:
                tokens.append(token)
                contexts.append(context)
    starts = np.array([start for start, _, _ in tokens], int)
    return [tokens[index] for index in with_most_context(starts, np.array(contexts, int))]


def _rows(values: object, name: str) -> list[list[int]]:
    """Check ids, and return them as a list of rows, even if there is only one."""
    rows = to_py_obj(values)
    if not isinstance(rows, list):
        raise TypeError(
            f"{name} must be a list, an array or a tensor, not {type(values).__name__}."
        )
    rows = [rows] if rows and not isinstance(rows[0], list) else rows
    if not all(isinstance(row, list) and all(isinstance(x, int) for x in row) for row in rows):
        raise TypeError(f"{name} must be rows of integers. For logits, pass their argmax.")
    return rows


def _tokens(tokenizer: PreTrainedTokenizerFast, text: str) -> PlacedIds:
    encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    pairs = zip(encoded["offset_mapping"], encoded["input_ids"], strict=True)
    return [(start, end, index) for (start, end), index in pairs]


def _unpadded(rows: list[list[int]], masks: list[list[int]]) -> list[list[int]]:
    if [*map(len, rows)] != [*map(len, masks)]:
        raise ValueError("attention_mask must have the shape of input_ids.")
    return [[*compress(row, mask)] for row, mask in zip(rows, masks, strict=True)]


def _by_encoding(
    encoding: Any, originals: list[PlacedIds], rows: list[list[int]]
) -> Iterator[tuple[int, PlacedIds]]:
    """Yield each row's text number, and its ids with the spans that the encoding has for them."""
    if getattr(encoding, "is_fast", False):
        ids = [row.ids for row in encoding.encodings]
        spans = [row.offsets for row in encoding.encodings]
        sides = [row.sequence_ids for row in encoding.encodings]
    else:
        ids = _rows(encoding["input_ids"], "encoding")
        spans = to_py_obj(encoding["offset_mapping"])
        if np.ndim(spans[0]) != 2:  # One row, not a batch.
            spans = [spans]
        sides = _rows(encoding.get("token_type_ids", [[0] * len(row) for row in ids]), "encoding")
    in_turn = [0] * len(ids) if len(originals) == 1 else list(range(len(ids)))
    text_of_row = to_py_obj(encoding.get("overflow_to_sample_mapping", in_turn))
    has_same_shape = list(map(len, ids)) == list(map(len, rows))
    if not has_same_shape or set(text_of_row) != set(range(len(originals))):
        raise ValueError("The encoding must have the shape of input_ids, and be that of the texts.")

    original_tokens = [set(tokens) for tokens in originals]
    for number, *columns in zip(text_of_row, spans, sides, ids, rows, strict=True):
        predicted = []
        for (start, end), side, old_id, new_id in zip(*columns, strict=True):
            if end == 0 or side:  # A special token, padding, or the second text of a pair.
                continue
            if (start, end, old_id) not in original_tokens[number]:
                raise ValueError(f"The encoding's tokens are not those of text {number}.")
            predicted.append((start, end, new_id))
        yield number, predicted


def _by_ids(
    tokenizer: PreTrainedTokenizerFast, original: PlacedIds, row: list[int], is_unpadded: bool
) -> PlacedIds:
    """Give a row's ids the text's spans. Infer the row's padding and truncation, or raise."""
    ids = [index for _, _, index in original]
    full_length = len(ids) + 2  # With [CLS] and [SEP].
    body = None
    if not (is_unpadded and len(row) == full_length):
        body = _between_marks(tokenizer, ids, row)
    is_guessed = body is None and not is_unpadded and len(row) > full_length
    if is_guessed:  # The model has overwritten the special tokens, and the row is padded.
        unpadded = row[-full_length:] if tokenizer.padding_side == "left" else row[:full_length]
        body = unpadded[1:-1]
    elif body is None and (is_unpadded or len(row) in (full_length, tokenizer.model_max_length)):
        body = row[1:-1]
    if body is None or len(body) > len(ids):
        found = len(row) if body is None else len(body) + 2
        raise ValueError(
            f"input_ids has {found} ids, but the text has {full_length} tokens, special tokens "
            f"included. {_ADVICE}"
        )

    first = len(ids) - len(body) if tokenizer.truncation_side == "left" else 0
    kept = sum(map(eq, body, ids[first:]))
    changed = len(body) - kept - body.count(-100)
    # Most of a text stays as it is. So a wrong place shows in that another would keep more of it.
    kept_elsewhere = _most_kept(body, ids) if len(body) < len(ids) else _most_kept(ids, row)
    fits_better_elsewhere = kept_elsewhere > max(kept, len(body) // 2, 1)
    if fits_better_elsewhere or (is_guessed and changed > max(kept, 2)):
        raise ValueError(f"input_ids does not line up with the text's tokens. {_ADVICE}")
    placed = zip(original[first:], body, strict=False)
    return [(start, end, new_id) for (start, end, _), new_id in placed]


def _between_marks(
    tokenizer: PreTrainedTokenizerFast, ids: list[int], row: list[int]
) -> list[int] | None:
    """Return the ids between `[CLS]` and `[SEP]`, or None. The text may hold `[SEP]` itself."""
    if tokenizer.cls_token_id not in row:
        return None
    body = row[row.index(tokenizer.cls_token_id) + 1 :]
    for position, index in enumerate(body):
        if index == tokenizer.sep_token_id and ids[position : position + 1] != [index]:
            return body[:position]
    return None


def _most_kept(short: list[int], long: list[int]) -> int:
    """Slide `short` along `long`, and return the most ids that agree at any one place.

    >>> _most_kept([2, 9, 4], [1, 2, 3, 4])
    2
    """
    counts = np.zeros(len(long) - len(short) + 1, int)
    others = np.array(long)
    for position, index in enumerate(short):
        counts += others[position : position + len(counts)] == index
    return int(counts.max())
