"""A private copy of a tokenizer's backend, and a cheap way to tell that it is still current.

The backend keeps truncation and padding as state. Calls set them on the copy, so that pickling or
hashing never sees them. A result keeps the copy that made it, and so outlives `add_tokens`.
"""

from functools import partial
from operator import attrgetter, call
from typing import Any

from tokenizers import Tokenizer, models

from extra_tokenizers.encoding.request import Request
from extra_tokenizers.inputs import Batch
from extra_tokenizers.locking import ForkSafeLock

_PARTS = ("normalizer", "pre_tokenizer", "post_processor")
_get_parts = attrgetter(*_PARTS)
# Each model's settings. The first can be changed for an instant without harm.
_SETTINGS = {
    models.WordPiece: ("max_input_chars_per_word", "unk_token", "continuing_subword_prefix"),
    models.BPE: (
        *("fuse_unk", "unk_token", "continuing_subword_prefix", "end_of_word_suffix"),
        *("dropout", "byte_fallback", "ignore_merges"),
    ),
}


class Snapshot:
    """The backend as it is now. The model, which is most of it, is shared and not copied."""

    def __init__(self, backend: Any, lock: ForkSafeLock) -> None:
        """Raises ValueError for a backend that cannot be copied, such as one with Python parts."""
        self._lock, self._model = lock, backend.model
        if type(self._model) not in _SETTINGS:
            raise ValueError("The model is of another kind.")
        names = _SETTINGS[type(self._model)]
        self._probe, self._get_settings = names[0], attrgetter(*names)
        value = getattr(self._model, self._probe)
        other = not value if isinstance(value, bool) else value + 1
        self._flip = [partial(setattr, self._model, self._probe, each) for each in (other, value)]
        self._state = self._describe(backend)
        if self._state is None:
            raise ValueError("A part of the backend cannot be copied.")
        shell = Tokenizer(models.BPE())
        for name, part in zip(_PARTS, _get_parts(backend), strict=True):
            if part is not None:
                setattr(shell, name, part)
        self._backend = Tokenizer.from_str(shell.to_str())  # Not every part can be copied alone.
        self._backend.model = self._model
        self.added_tokens = backend.get_added_tokens_decoder()
        self._backend.add_tokens([token for _, token in sorted(self.added_tokens.items())])
        if self._backend.get_added_tokens_decoder() != self.added_tokens:
            raise ValueError("The added tokens get other ids in a copy.")

    def is_current(self, backend: Any) -> bool:
        """Whether `backend` still does what this copy does."""
        return (
            self._describe(backend) == self._state
            and self._is_shared(backend.model)
            and backend.get_added_tokens_decoder() == self.added_tokens
        )

    def backend(self, split_special_tokens: bool = False) -> Any:
        """The copy, without truncation or padding. Hold the tokenizer's lock while using it."""
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = split_special_tokens
        return self._backend

    def encodings(self, batch: Batch, request: Request) -> list[Any]:
        """The backend's `Encoding`s for a call that the engine has answered."""
        with self._lock:
            backend = self.backend(request.split_special_tokens)
            if request.truncation:
                backend.enable_truncation(**request.truncation._asdict())
            if request.padding:
                backend.enable_padding(**request.padding._asdict())
            encodings: list[Any] = backend.encode_batch(
                batch.backend_input(), add_special_tokens=request.add_special_tokens
            )
            return encodings

    def _describe(self, backend: Any) -> tuple[Any, ...] | None:
        try:
            parts = [None if part is None else part.__getstate__() for part in _get_parts(backend)]
        except Exception:  # What tokenizers raises for a part that is written in Python.
            return None
        size = backend.get_vocab_size(False)
        return parts, self._get_settings(self._model), size, self._model.id_to_token(size // 2)

    def _is_shared(self, model: Any) -> bool:
        """Whether `model` is ours, and has not been replaced by one with another vocabulary.

        `backend.model` is a new wrapper each time, and comparing vocabularies takes milliseconds.
        So change a setting of ours, see whether theirs follows, and change it back. `map` does
        all three in C, where neither another thread nor Ctrl-C can come between them.
        """
        if type(model) is not type(self._model):
            return False
        theirs, change, restore = partial(getattr, model, self._probe), *self._flip
        before, _, after, _ = map(call, (theirs, change, theirs, restore))
        return bool(before != after)
