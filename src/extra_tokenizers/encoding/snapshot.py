"""A private copy of a tokenizer's backend, and a cheap check that it is still current.

The backend keeps truncation and padding as state. Calls set them on the copy, so that pickling or
hashing never sees them. A result keeps the copy that made it, and so outlives `add_tokens`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy as shallow_copy
from operator import attrgetter

from tokenizers import AddedToken, Tokenizer, models

from extra_tokenizers.compat import model_identity_test
from extra_tokenizers.encoding.rows import Padding
from extra_tokenizers.encoding.truncation import Truncation

MOST_COMPARED_TOKENS = 32
"""Up to this many added tokens are compared on every call. More would cost as much as the call."""

_SAMPLING = ("dropout", "alpha")
"""The settings with which BPE and Unigram split a word at random."""
_PARTS = ("normalizer", "pre_tokenizer", "post_processor")
_get_parts = attrgetter(*_PARTS)
# Each model's settings. The first is the one that `model_identity_test` changes.
_SETTINGS = {
    models.WordPiece: ("max_input_chars_per_word", "unk_token", "continuing_subword_prefix"),
    models.BPE: (
        "fuse_unk",
        "unk_token",
        "continuing_subword_prefix",
        "end_of_word_suffix",
        "dropout",
        "byte_fallback",
        "ignore_merges",
    ),
}


class Snapshot:
    """A backend as it is now. The model, which is most of it, is shared and not copied.

    Some backends are not copied: one with a part written in Python, one with a model of another
    kind, such as Unigram, and one that is not steady, because its tokenizer changes it in every
    call. Then `backend` is the tokenizer's own, and `is_copy` is False.
    """

    def __init__(self, original: Tokenizer, is_steady: bool) -> None:
        self.added_tokens: dict[int, AddedToken] = original.get_added_tokens_decoder()
        self.matched_tokens = _matched_tokens(original, self.added_tokens)
        """The added tokens that a text can match. The others only keep their ids."""
        self.id_count = max([original.get_vocab_size(False) - 1, *self.added_tokens]) + 1
        self._model = original.model
        self.spells_unknown = isinstance(self._model, models.Unigram)
        """Whether the backend gives the text of an unknown piece as its token."""
        setting_names = _SETTINGS.get(type(self._model))
        changed_setting = setting_names[0] if setting_names else None
        self._is_our_model = model_identity_test(self._model, changed_setting)
        self._get_settings = attrgetter(*setting_names) if setting_names else None
        self._post_processor = original.post_processor
        self._is_steady = is_steady

        copy = None
        if is_steady and setting_names:
            copy = self._copy(original)
        self.is_copy = copy is not None
        self.backend: Tokenizer = original if copy is None else copy
        if copy is None:
            _check_none_is_empty(original, self.added_tokens)
        self._state = self._describe(original)
        is_random = any(getattr(self._model, name, None) for name in _SAMPLING)
        self.is_repeatable = is_steady and not is_random and self._state[0] is not None
        """Whether a text gets the same tokens for as long as this snapshot is current."""

    def is_current(self, original: Tokenizer) -> bool:
        """Return whether the tokenizer's backend still does what this snapshot does.

        Among many added tokens this sees a new id, but not new flags on a token that has an id.
        tokenizers has no quick way to show those.
        """
        if not self.is_copy and original is not self.backend:
            return False
        if self._describe(original) != self._state or not self._is_our_model(original.model):
            return False
        if len(self.added_tokens) > MOST_COMPARED_TOKENS:
            return True
        if not self.is_copy:
            _check_none_is_empty(original, self.added_tokens)
        return bool(original.get_added_tokens_decoder() == self.added_tokens)

    def as_it_was(self) -> "Snapshot":
        """Return a snapshot for an earlier call's result, even if tokens have been added since."""
        if self.is_copy or self.is_current(self.backend):
            return self
        earlier = shallow_copy(self)
        earlier.backend = self._copy(self.backend) or self.backend
        return earlier

    @contextmanager
    def configured(
        self,
        split_special_tokens: bool,
        truncation: Truncation | None = None,
        padding: Padding | None = None,
    ) -> Iterator[Tokenizer]:
        """The backend with these settings. Afterwards it neither truncates nor pads.

        Hold the tokenizer's lock while using it.
        """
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

    def _describe(self, original: Tokenizer) -> tuple[object, ...]:
        """Return what can be read off a backend quickly. The first item is its parts, or None."""
        size = original.get_vocab_size(False)
        middle_token = self._model.id_to_token(size // 2)
        newly_added_token = original.id_to_token(self.id_count)
        if not self._is_steady:
            return None, size, middle_token, newly_added_token
        if self._get_settings is None:  # Unigram's normalizer takes as long as ten short calls.
            parts = _serialized(None, original.pre_tokenizer, original.post_processor)
            settings = getattr(self._model, "alpha", None)
        else:
            parts = _serialized(*_get_parts(original))
            settings = self._get_settings(self._model)
        return parts, settings, size, middle_token, newly_added_token

    def _copy(self, original: Tokenizer) -> Tokenizer | None:
        """Return a backend that shares the model and has the matched tokens, if one can be made."""
        parts = original.normalizer, original.pre_tokenizer, self._post_processor
        if _serialized(*parts) is None:
            return None
        # Not every part can be copied alone, so they travel in a backend without a vocabulary.
        shell = Tokenizer(models.BPE())
        for name, part in zip(_PARTS, parts, strict=True):
            if part is not None:
                setattr(shell, name, part)
        copy = Tokenizer.from_str(shell.to_str())
        copy.model = self._model

        # The copy numbers new tokens in order, so a placeholder takes the id of one left out.
        tokens = {}
        for index, token in sorted(self.added_tokens.items()):
            if index in self.matched_tokens:
                tokens[index] = token
            elif copy.model.token_to_id(token.content) is None:
                tokens[index] = AddedToken(f"\0unused id {index}\0", normalized=False)
        copy.add_tokens(list(tokens.values()))
        has_same_ids = copy.get_added_tokens_decoder() == tokens
        return copy if has_same_ids else None


def _serialized(
    normalizer: object, pre_tokenizer: object, post_processor: object
) -> tuple[object, ...] | None:
    """Return the three parts as bytes, or None if one of them is written in Python."""
    try:  # Written out, since every call runs this, and a loop is measurably slower.
        return (
            None if normalizer is None else normalizer.__getstate__(),
            None if pre_tokenizer is None else pre_tokenizer.__getstate__(),
            None if post_processor is None else post_processor.__getstate__(),
        )
    except Exception:  # tokenizers raises nothing more specific.
        return None


def _matched_tokens(backend: Tokenizer, added: dict[int, AddedToken]) -> dict[int, AddedToken]:
    """Leave out the tokens that the backend cannot match reliably.

    One that normalizes to nothing would match everywhere, until memory runs out. Of several that
    normalize alike, such as `iPadOS` and `ipados`, each backend would choose at random, so the
    lowest id is taken.
    """
    normalizer = backend.normalizer
    taken_forms = {""}
    matched = {}
    for index, token in sorted(added.items()):
        if normalizer and token.normalized:
            form = normalizer.normalize_str(token.content)
            if form in taken_forms:
                continue
            taken_forms.add(form)
        matched[index] = token
    return matched


def _check_none_is_empty(backend: Tokenizer, added: dict[int, AddedToken]) -> None:
    """Refuse a token that normalizes to nothing, where there is no copy to leave it out of."""
    normalizer = backend.normalizer
    for token in added.values():
        if normalizer and token.normalized and not normalizer.normalize_str(token.content):
            raise ValueError(
                f"The added token {token.content!r} normalizes to nothing, which a backend with a "
                "custom part or model cannot encode with."
            )
