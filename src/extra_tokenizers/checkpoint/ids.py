"""A vocabulary's ids: distinct, bounded, and without gaps."""

from typing import Any

MAX_ID = 1_000_000
"""The largest real vocabularies have about a quarter as many tokens."""


def check_id(index: int, source: object) -> int:
    """Refuse an id for which tables of gigabytes would be made."""
    if index > MAX_ID:
        raise ValueError(f"{source} has the token id {index:,}, but the limit is {MAX_ID:,}.")
    return index


def check_vocab(vocab: Any, source: object) -> dict[str, int]:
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


def fill_gaps(vocab: dict[str, int], added: dict[int, Any] | None = None) -> dict[str, int]:
    """Give every unused id a token that no text can produce, or the `added` one that has it.

    The backend numbers an added token by counting the others, so a gap would hand out a used id.

    >>> fill_gaps({"a": 0, "b": 3}, {2: "new"})
    {'a': 0, 'b': 3, '[unused id 1]': 1, 'new': 2}
    """
    unused = set(range(check_id(max(vocab.values()), "vocab"))) - set(vocab.values())
    names = {index: str(token) for index, token in (added or {}).items() if str(token) not in vocab}
    return vocab | {names.get(index, f"[unused id {index}]"): index for index in sorted(unused)}
