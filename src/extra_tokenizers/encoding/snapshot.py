"""A private copy of a tokenizer's backend, and a cheap check that it is still current.

The backend keeps truncation and padding as state. Calls set them on the copy, so that pickling or
hashing never sees them. A result keeps the copy that made it, and so outlives `add_tokens`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from operator import attrgetter
from typing import Any

from tokenizers import AddedToken, Tokenizer, models

from extra_tokenizers.compat import model_identity_test

_PARTS = ("normalizer", "pre_tokenizer", "post_processor")
_get_parts = attrgetter(*_PARTS)
# Each model's settings. The first is the one that `model_identity_test` changes.
_SETTINGS = {
    models.WordPiece: ("max_input_chars_per_word", "unk_token", "continuing_subword_prefix"),
    models.BPE: (
        *("fuse_unk", "unk_token", "continuing_subword_prefix", "end_of_word_suffix"),
        *("dropout", "byte_fallback", "ignore_merges"),
    ),
}


class Backend:
    """The tokenizer's own backend, for when it is not copied. Hold the lock while using it."""

    has_many_added = has_duplicates = False

    def __init__(self, backend: Any) -> None:
        self.backend = backend

    @cached_property
    def added_tokens(self) -> dict[int, Any]:
        return self.backend.get_added_tokens_decoder()  # type: ignore[no-any-return]

    def check_added_tokens(self) -> None:
        """Refuse a token that normalizes to nothing. Only a `Snapshot` can leave one out."""
        normalizer = self.backend.normalizer
        for token in self.added_tokens.values():
            if normalizer and token.normalized and not normalizer.normalize_str(token.content):
                raise ValueError(
                    f"The added token {token.content!r} normalizes to nothing, which a backend "
                    "with a custom part or model cannot encode with."
                )

    def has_same_added(self, backend: Any) -> bool:
        return bool(backend.get_added_tokens_decoder() == self.added_tokens)

    @contextmanager
    def configured(
        self, split_special_tokens: bool, truncation: Any = None, padding: Any = None
    ) -> Iterator[Any]:
        """The backend with these settings. Afterwards it neither truncates nor pads."""
        backend = self.backend
        try:
            backend.encode_special_tokens = split_special_tokens
            # Also first, in case Ctrl-C has struck while they were being turned off.
            backend.no_truncation()
            backend.no_padding()
            if truncation:
                backend.enable_truncation(**truncation._asdict())
            if padding:
                backend.enable_padding(**padding._asdict())
            yield backend
        finally:
            backend.no_truncation()
            backend.no_padding()

    def is_current(self, backend: Any, compare_added: bool) -> bool:
        return False  # Nothing records how it was.


class Snapshot(Backend):
    """The backend as it is now. The model, which is most of it, is shared and not copied."""

    def __init__(self, backend: Any) -> None:
        """Raises ValueError for a backend that cannot be copied, such as one with Python parts."""
        self._model = backend.model
        if type(self._model) not in _SETTINGS:
            raise ValueError("The model is of another kind.")
        names = _SETTINGS[type(self._model)]
        self._get_settings = attrgetter(*names)
        self._is_our_model = model_identity_test(self._model, names[0])
        self.added_tokens = backend.get_added_tokens_decoder()
        self.has_many_added = len(self.added_tokens) > 32  # Fewer cost little to compare.
        self._next_id = max([backend.get_vocab_size(False) - 1, *self.added_tokens]) + 1
        self._state = self._describe(backend)
        if self._state is None:
            raise ValueError("A part of the backend cannot be copied.")
        shell = Tokenizer(models.BPE())
        for name, part in zip(_PARTS, _get_parts(backend), strict=True):
            if part is not None:
                setattr(shell, name, part)
        super().__init__(Tokenizer.from_str(shell.to_str()))  # Not every part can be copied alone.
        self.backend.model = self._model
        self.matched_tokens = self._matched_tokens()
        """The added tokens that a text can match. The others only keep their ids."""
        distinct = self._with_placeholders(self.matched_tokens)
        self.has_duplicates = distinct != self.added_tokens
        self.backend.add_tokens([*distinct.values()])
        if self.backend.get_added_tokens_decoder() != distinct:
            raise ValueError("The added tokens get other ids in a copy.")

    def is_current(self, backend: Any, compare_added: bool) -> bool:
        """Whether `backend` still does what this copy does.

        Without `compare_added` this takes constant time, and among many added tokens sees only a
        new id: not new flags, nor a token of the vocabulary that has been added.
        """
        if self._describe(backend) != self._state or not self._is_our_model(backend.model):
            return False
        return (self.has_many_added and not compare_added) or self.has_same_added(backend)

    def _matched_tokens(self) -> dict[int, AddedToken]:
        """Leave out the tokens that the backend cannot match reliably.

        One that normalizes to nothing would match everywhere, until memory runs out. Of several
        that normalize alike, such as `iPadOS` and `ipados`, each backend would choose at random,
        so the lowest id is taken.
        """
        normalizer = self.backend.normalizer
        taken_forms = {""}
        matched = {}
        for index, token in sorted(self.added_tokens.items()):
            if normalizer and token.normalized:
                form = normalizer.normalize_str(token.content)
                if form in taken_forms:
                    continue
                taken_forms.add(form)
            matched[index] = token
        return matched

    def _with_placeholders(self, matched: dict[int, AddedToken]) -> dict[int, AddedToken]:
        """The tokens to add to the copy. It numbers them in order, so every id must be taken."""
        tokens = {}
        for index, token in sorted(self.added_tokens.items()):
            if index in matched:
                tokens[index] = token
            elif self._model.token_to_id(token.content) is None:
                tokens[index] = AddedToken(f"\0unused id {index}\0", normalized=False)
        return tokens

    def _describe(self, backend: Any) -> tuple[Any, ...] | None:
        try:
            parts = [None if part is None else part.__getstate__() for part in _get_parts(backend)]
        except Exception:  # What tokenizers raises for a part that is written in Python.
            return None
        size = backend.get_vocab_size(False)
        probes = self._model.id_to_token(size // 2), backend.id_to_token(self._next_id)
        return parts, self._get_settings(self._model), size, probes
