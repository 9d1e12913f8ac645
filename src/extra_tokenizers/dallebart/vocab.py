"""Byte-level BPE's files, and the bytes that its tokens stand for."""

import os
from collections.abc import Iterable
from typing import Any

from extra_tokenizers.checkpoint.files import check_vocab, read_json, read_lines

# Printable Latin-1 bytes stand for themselves, and the others take the code points from 256 on.
_PRINTABLE = [byte for byte in range(33, 256) if not 127 <= byte <= 160 and byte != 173]
_OTHERS = sorted(set(range(256)) - set(_PRINTABLE))
_BYTES = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(256 + index): byte for index, byte in enumerate(_OTHERS)
}


def read_bpe(vocab: Any, merges: Any) -> tuple[dict[str, int], list[tuple[str, ...]]]:
    """The vocabulary and the merges, each given as a path or as its content."""
    if isinstance(vocab, str | os.PathLike):
        vocab = check_vocab(read_json(vocab), vocab)
    if not isinstance(merges, str | os.PathLike):
        return vocab, check_merges(merges, vocab, "merges")
    lines = [line for line in read_lines(merges) if line and not line.startswith("#version")]
    return vocab, check_merges(lines, vocab, merges)


def check_merges(merges: Any, vocab: dict[str, int], source: object) -> list[tuple[str, ...]]:
    """The merges as pairs, if each joins two tokens of the vocabulary into a third."""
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
    """The bytes of the tokens. An added token outside the byte alphabet is plain text."""
    return b"".join(
        bytes(map(_BYTES.__getitem__, token)) if set(token) <= _BYTES.keys() else token.encode()
        for token in tokens
    )
