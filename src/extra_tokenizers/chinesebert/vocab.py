"""Checking `vocab.txt` against the checkpoint's other files. A token's id is its line number."""

import warnings

import numpy as np

from extra_tokenizers.chinesebert.tables import Tables
from extra_tokenizers.utils.aliases import FilePath, JsonObject
from extra_tokenizers.utils.ragged import boundaries, round_up


def check_against_neighbours(
    path: FilePath,
    vocab: dict[str, int],
    added: dict[str, int],
    config: JsonObject,
    tables: Tables,
) -> None:
    """Refuse a `vocab.txt` that `config.json` or `id2pinyin` shows to be cut off or shifted."""
    count = max(vocab.values()) + 1
    known = len(tables.by_id[0]) if tables.by_id else 0
    total = max([count, *(index + 1 for index in added.values())])
    size = config.get("vocab_size") if type(config.get("vocab_size")) is int else None
    if size in (count, total):
        return
    # A model's table may have been rounded up for speed.
    is_short = size and total < size and size not in [round_up(total, 2**n) for n in range(3, 11)]
    if is_short or total < known:
        witness = f"config.json says {size:,}" if is_short else f"id2pinyin has {known:,}"
        raise ValueError(
            f"{path} has {count:,} tokens, but {witness}. It is cut off, or is another model's."
        )
    if count <= (size or known or count):
        return
    pad_id = vocab.get("[PAD]")
    pad_has_moved = size and pad_id not in (None, config.get("pad_token_id") or 0)
    if pad_has_moved or _is_shifted(vocab, tables):
        raise ValueError(
            f"{path} has {count:,} tokens where {size or known:,} are expected, and they are not "
            "at the ids that config.json or id2pinyin gives. An added line has shifted them."
        )
    if size:
        warnings.warn(
            f"{path} has {count:,} tokens, but config.json says {size:,}. That is right only if "
            "the others were added at the end, and the model's embeddings are resized.",
            stacklevel=4,
        )


def _is_shifted(vocab: dict[str, int], tables: Tables) -> bool:
    """Whether `id2pinyin` gives a reading to a token that is no single character, or is ASCII."""
    if tables.by_id is None:
        return False
    counts, rows = tables.by_id
    readable = boundaries(np.count_nonzero(rows, axis=1)).take(boundaries(counts))
    return any(
        readable[index + 1] > readable[index]
        for token, index in vocab.items()
        if index < len(counts) and (token.isascii() or len(token.removeprefix("##")) != 1)
    )
