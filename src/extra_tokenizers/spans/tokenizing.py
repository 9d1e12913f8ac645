"""The one way from `spans/` into a tokenizer, be it this package's or any other fast one."""

from typing import Any

from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerBase

from extra_tokenizers.base import ExtraTokenizer
from extra_tokenizers.encoding import outputs
from extra_tokenizers.encoding.rows import WORD_AND_SEQUENCE_IDS, Rows
from extra_tokenizers.encoding.stock import word_and_sequence_ids
from extra_tokenizers.runtime.private_backend import with_private_backend
from extra_tokenizers.utils.aliases import NamedColumn


def encode_whole(
    tokenizer: PreTrainedTokenizerBase,
    columns: list[NamedColumn],
    side: int,
    options: dict[str, Any],
    first_row: int,
) -> Rows:
    """Encode named columns of texts without truncation, with offsets into the texts as given."""
    needed = ("offsets_mapping", "special_tokens_mask", "sequence_ids")
    options = options | {f"return_{name}": True for name in needed}
    rows = encode_rows(tokenizer, columns, options, first_row)
    if not options["is_split_into_words"]:
        _check_nothing_is_skipped(tokenizer.backend_tokenizer, *columns[side], first_row)
    return rows


def encode_rows(
    tokenizer: PreTrainedTokenizerBase,
    columns: list[NamedColumn],
    options: dict[str, Any],
    first_row: int,
) -> Rows:
    """Encode one named column of texts, or two that make pairs, as flat rows."""
    options = options | {"verbose": False}
    if isinstance(tokenizer, ExtraTokenizer):
        return tokenizer._encode_rows(columns, options, first_row)
    return _by_stock(tokenizer, columns, options)


def _by_stock(
    tokenizer: PreTrainedTokenizerBase, columns: list[NamedColumn], options: dict[str, Any]
) -> Rows:
    wanted = [name for name in WORD_AND_SEQUENCE_IDS if options.pop(f"return_{name}", False)]
    count = len(columns[0][1])
    blank = [""] if options["is_split_into_words"] else ""
    # The stock tokenizer fails on an empty batch. A blank row has the same columns.
    with with_private_backend(tokenizer) as private:
        encoded = private(*(texts or [blank] for _, texts in columns), **options)
    lists = encoded.data | word_and_sequence_ids(encoded, wanted)
    return outputs.from_lists({name: rows[:count] for name, rows in lists.items()}, outputs.COMPACT)


def _check_nothing_is_skipped(
    backend: Tokenizer, name: str, texts: list[str], first_row: int
) -> None:
    """Refuse a character that a BPE without an unknown token skips, since later offsets shift."""
    model = backend.model
    normalizer = backend.normalizer
    splitter = backend.pre_tokenizer
    if not isinstance(model, models.BPE) or model.unk_token or model.byte_fallback:
        return
    for char in dict.fromkeys("".join(texts)):
        normalized = normalizer.normalize_str(char) if normalizer else char
        pieces = splitter.pre_tokenize_str(normalized) if splitter else [(normalized, None)]
        if not all(model.tokenize(symbol) for piece, _ in pieces for symbol in piece):
            row = first_row + next(row for row, text in enumerate(texts) if char in text)
            raise ValueError(
                f"{name}, row {row}: the tokenizer has no token for {char!r} and skips it, which "
                "makes its offsets wrong. Remove such characters, or give the texts as lists of "
                "words."
            )
