"""A WordPiece vocabulary in which a token's id is its line number."""

import re

from extra_tokenizers.checkpoint.files import FilePath, read_lines


def read_vocab(path: FilePath, unk_token: str) -> dict[str, int]:
    """Read `vocab.txt`. A token that is listed twice keeps its last line, as in the original."""
    lines = read_lines(path)
    vocab = {token: index for index, token in enumerate(lines)}
    if unk_token not in vocab:
        raise ValueError(
            f"{path} has no line that reads {unk_token}: it is cut off, or is not a WordPiece "
            "vocabulary with one token on each line."
        )
    if not any(lines[1::2]) or re.search(r"[ \t]", lines[0]):
        raise ValueError(
            f"{path} has a title or blank lines between its tokens. A token's id is its line "
            "number, so these would shift the ids."
        )
    if not lines[0]:
        raise ValueError(f"{path} starts with a blank line, which would shift every id.")
    return vocab


def fill_gaps(vocab: dict[str, int]) -> dict[str, int]:
    """Give every unused id a token that no text can produce.

    The backend numbers an added token by counting the others, so a gap would hand out a used id.
    """
    unused = set(range(max(vocab.values()))) - set(vocab.values())
    return vocab | {f"[unused id {index}]": index for index in sorted(unused)}
