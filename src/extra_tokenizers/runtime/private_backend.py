"""Calling a stock tokenizer without reading or changing the settings of its backend.

transformers keeps truncation, padding and `split_special_tokens` on the backend, and sets them at
the start of each call. So two threads that call one tokenizer can get each other's settings. Our
calls run on a copy of the backend, which shares the model, and so takes little time or memory.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary

from tokenizers import AddedToken, Tokenizer, models
from transformers import PreTrainedTokenizerBase, TokenizersBackend

from extra_tokenizers import compat
from extra_tokenizers.base import ExtraTokenizer

_SHARED_PARTS = ("model", "pre_tokenizer", "post_processor", "decoder")
_FEW_ADDED_TOKENS = 32
"""A matcher for this many is quicker to build than SentencePiece's normalizer is to compare."""


class _Copy(NamedTuple):
    """A backend, and what its matcher of added tokens was built from."""

    backend: Tokenizer
    added_tokens: dict[int, AddedToken]
    normalizer_state: bytes | None


# A matcher for thousands of added tokens takes longer to build than a model takes to run.
_idle_copies: WeakKeyDictionary[PreTrainedTokenizerBase, list[_Copy]] = WeakKeyDictionary()


@contextmanager
def with_private_backend(tokenizer: PreTrainedTokenizerBase) -> Iterator[PreTrainedTokenizerBase]:
    """Lend the equal of a fast tokenizer, whose backend no other thread uses within the block.

    An `ExtraTokenizer` is given as it is, since it keeps a private backend itself.
    """
    if isinstance(tokenizer, ExtraTokenizer):
        yield tokenizer
        return
    idle = _idle_copies.setdefault(tokenizer, [])
    try:
        earlier = idle.pop()
    except IndexError:
        earlier = None
    copy = _current_copy(tokenizer.backend_tokenizer, earlier)
    yield compat.with_backend(cast(TokenizersBackend, tokenizer), copy.backend)
    idle.append(copy)


def _current_copy(original: Tokenizer, earlier: _Copy | None) -> _Copy:
    """Return a copy of the backend as it is now. Reuse the earlier one if its matcher is right."""
    added_tokens = original.get_added_tokens_decoder()
    state = _normalizer_state(original) if len(added_tokens) > _FEW_ADDED_TOKENS else None
    is_same_normalizer = earlier and state and earlier.normalizer_state == state
    if earlier and is_same_normalizer and earlier.added_tokens == added_tokens:
        backend = earlier.backend
    else:
        # An added token takes its id from the model, so begin with a model that has those ids.
        ids = {token.content: token_id for token_id, token in added_tokens.items()}
        backend = Tokenizer(models.WordLevel(ids))
        backend.normalizer = original.normalizer
        backend.add_tokens(list(added_tokens.values()))
    for part in _SHARED_PARTS:
        setattr(backend, part, getattr(original, part))
    return _Copy(backend, added_tokens, state)


def _normalizer_state(backend: Tokenizer) -> bytes | None:
    """Serialize the normalizer. Return None for one in Python, which cannot be compared."""
    normalizer = backend.normalizer
    try:
        return b"null" if normalizer is None else bytes(normalizer.__getstate__())
    except Exception:  # tokenizers raises no narrower error.
        return None
