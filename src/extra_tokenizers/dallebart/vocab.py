"""Byte-level BPE's files, and the bytes that its tokens stand for."""

import os
from collections.abc import Iterable, Sequence

from transformers.convert_slow_tokenizer import bytes_to_unicode

from extra_tokenizers.checkpoint.files import read_json, read_lines
from extra_tokenizers.checkpoint.vocabularies import check_vocab
from extra_tokenizers.utils.aliases import FilePath

_BYTES = {char: byte for byte, char in bytes_to_unicode().items()}


def read_bpe(
    vocab: FilePath | dict[str, int], merges: FilePath | Sequence[str | Sequence[str]]
) -> tuple[dict[str, int], list[tuple[str, ...]]]:
    """Return the vocabulary and the merges, each given as a path or as its content."""
    if isinstance(vocab, str | os.PathLike):
        vocab = check_vocab(read_json(vocab), vocab)
    if not isinstance(merges, str | os.PathLike):
        return vocab, check_merges(merges, vocab, "merges")
    lines = [line for line in read_lines(merges) if line and not line.startswith("#version")]
    pairs = check_merges(lines, vocab, merges)
    _check_not_cut(pairs, vocab, merges)
    return vocab, pairs


def _check_not_cut(pairs: list[tuple[str, ...]], vocab: dict[str, int], source: object) -> None:
    """Tokens are numbered in the order of their merges, so look at the one after the last made."""
    made = [*map("".join, pairs), *(token for token in vocab if len(token) == 1)]
    last = max((vocab[token] for token in made), default=-1)
    token = next((token for token, index in vocab.items() if index == last + 1), "")
    is_special = token[:1] + token[-1:] in ("<>", "[]")
    if not is_special and any(
        token[:at] in vocab and token[at:] in vocab for at in range(len(token))
    ):
        raise ValueError(
            f"{source} is cut off: its {len(pairs):,} merges do not make {token!r}, which is token "
            f"{last + 1:,} of the vocabulary's {len(vocab):,}."
        )


def check_merges(merges: object, vocab: dict[str, int], source: object) -> list[tuple[str, ...]]:
    """Return the merges as pairs, if each joins two tokens of the vocabulary into a third."""
    if not isinstance(merges, list | tuple):
        raise ValueError(f"{source}: the merges must be a list, not {type(merges).__name__}.")
    pairs = []
    for number, merge in enumerate(merges, 1):
        pair = merge.split() if isinstance(merge, str) else merge
        match pair:
            case [str(a), str(b)] if a in vocab and b in vocab and a + b in vocab:
                pairs.append((a, b))
            case _:
                raise ValueError(
                    f"{source}: merge {number}, {merge!r}, is not two tokens that the vocabulary "
                    "holds both apart and joined. It is damaged, or belongs to another vocabulary."
                )
    return list(pairs)


def to_bytes(tokens: Iterable[str]) -> bytes:
    """Return the bytes of the tokens. An added token outside the byte alphabet is plain text."""
    return b"".join(
        bytes(map(_BYTES.__getitem__, token)) if set(token) <= _BYTES.keys() else token.encode()
        for token in tokens
    )
