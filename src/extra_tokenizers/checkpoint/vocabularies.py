"""Reading and checking a vocabulary."""

import re
from collections.abc import Mapping

from extra_tokenizers.checkpoint.files import read_lines
from extra_tokenizers.utils.aliases import FilePath

MAX_ID = 1_000_000
"""The largest real vocabularies have about a quarter as many tokens."""


def check_id(index: int, source: object) -> int:
    """Return a token id, unless it is so large that a table by id would take gigabytes."""
    if index > MAX_ID:
        raise ValueError(f"{source} has the token id {index:,}, but the limit is {MAX_ID:,}.")
    return index


def check_vocab(vocab: object, source: object) -> dict[str, int]:
    """Return `vocab` if it maps tokens to distinct ids."""
    if not (
        isinstance(vocab, dict)
        and vocab
        and all(type(index) is int and index >= 0 for index in vocab.values())
        and len(set(vocab.values())) == len(vocab)
    ):
        raise ValueError(f"{source}: the vocabulary must map each token to an id of its own.")
    check_id(max(vocab.values()), source)
    return vocab


def fill_gaps(vocab: dict[str, int], added: Mapping[int, object] | None = None) -> dict[str, int]:
    """Give every unused id a token that no text can produce, or the `added` one that has it.

    The backend numbers an added token by counting the others, so a gap would hand out a used id.

    >>> fill_gaps({"a": 0, "b": 3}, {2: "new"})
    {'a': 0, 'b': 3, '[unused id 1]': 1, 'new': 2}
    """
    unused = set(range(check_id(max(vocab.values()), "vocab"))) - set(vocab.values())
    names = {index: str(token) for index, token in (added or {}).items() if str(token) not in vocab}
    return vocab | {names.get(index, f"[unused id {index}]"): index for index in sorted(unused)}


def read_vocab(path: FilePath, unk_token: str, pad_token_id: object = None) -> dict[str, int]:
    """Read `vocab.txt`. A token that is listed twice keeps its last line, as in the original."""
    lines = read_lines(path)
    check_id(len(lines) - 1, path)
    vocab = {token: index for index, token in enumerate(lines)}
    if unk_token not in vocab:
        raise ValueError(
            f"{path} has no line that reads {unk_token}: it is cut off, or is not a WordPiece "
            "vocabulary with one token on each line."
        )
    # BERT's vocabularies start with [PAD], or else with another special token.
    is_header = (
        lines[1:2] == ["[PAD]"] and pad_token_id != 1 and not lines[0].startswith(("[", "<"))
    )
    if not lines[0]:
        raise ValueError(f"{path} starts with a blank line, which would shift every id.")
    if is_header or not any(lines[1::2]) or re.search(r"[ \t]", lines[0]):
        raise ValueError(
            f"{path} has a title, a header or blank lines between its tokens. A token's id is its "
            "line number, so these would shift the ids."
        )
    return vocab
