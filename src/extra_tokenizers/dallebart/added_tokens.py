"""Warning of an added token that no caption can reach."""

import re
import warnings

from extra_tokenizers.captions.normalizer import Normalizer

# Leaves hashtags unsplit, so that it needs no word list.
_normalize = Normalizer(lambda piece: [piece]).normalize


def warn_if_unreachable(tokens: list[str]) -> None:
    """Warn once, and name for each such token a spelling that the normalizer leaves alone."""
    lost = [token for token in tokens if not _survives(token)]
    if lost:
        spellings = ", ".join(f"{_respell(token)!r} for {token!r}" for token in lost[:5])
        warnings.warn(
            f"The normalizer runs first and rewrites {len(lost)} of these tokens, so no caption "
            f"can reach them. Add, and write in captions, a spelling that it keeps: {spellings}.",
            stacklevel=4,
        )


def _survives(token: str) -> bool:
    return token in _normalize(f"x {token} x") or token in _normalize(f"x{token}x")


def _respell(token: str) -> str:
    """The token as the normalizer would have it.

    >>> _respell("SKS"), _respell("<my-style>")
    ('sks', 'my style')
    """
    for text in (token, re.sub(r"[\W_]|http", " ", token)):
        spelling = _normalize(text).strip()
        if spelling and _survives(spelling):
            return spelling
    return "newtoken"
