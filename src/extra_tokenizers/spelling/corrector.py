"""`SpellingCorrector`: find suspects, mask them, and weigh what the model would write there."""

import sys
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from extra_tokenizers.checkpoint.files import FilePath
from extra_tokenizers.spelling import model as models, pieces, weights
from extra_tokenizers.spelling.confusions import Confusions
from extra_tokenizers.spelling.draft import Draft
from extra_tokenizers.spelling.pieces import Piece
from extra_tokenizers.spelling.terms import index_of
from extra_tokenizers.utils.optional import require
from extra_tokenizers.utils.ragged import Array
from extra_tokenizers.validation.options import check_positive
from extra_tokenizers.validation.texts import check_column

DEFAULT_MODEL = "google-bert/bert-base-chinese"
_PIECE_CHARS = 126
_LEAST_SUSPICION = -5.5
"""The log-odds from which a character is a suspect. A sentence has about four."""
_ROUNDS = 2
"""So many masked copies are run. Each masks as many suspects as it can, never two side by side."""
_LOOKS = 3
"""A sentence that has changed is examined again, up to so many times in all."""

Proposals: TypeAlias = dict[int, tuple[str, float]]
"""By position, the best other character and its score."""


class Place(NamedTuple):
    """A character that may change."""

    row: int
    column: int
    written: int
    piece: Piece
    start: int
    """Where it is in the piece's text."""


class SpellingCorrector:
    """Corrects Chinese typos with a masked language model that needs no training for it.

        corrector = SpellingCorrector.from_pretrained("google-bert/bert-base-chinese")
        corrector("我非常高心。")["text"]  # 我非常高兴。

    Only single Han characters change, and none in a URL, an e-mail address, a file path, a link
    target or Markdown code. It needs the `train` extra.

    Args:
        model: A Chinese masked language model, such as BERT or ChineseBERT. It runs in eval mode.
        tokenizer: Its fast tokenizer.
        threshold: The score, from 0 to 1, that an edit must pass. A higher one changes less.
        device: Where to move the model. By default it stays where it is.
        batch_size: How many sentences, or pieces of a long text, the model takes at once.
    """

    _suspicion = weights.SUSPICION
    _confidence = weights.CONFIDENCE

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        *,
        threshold: float = weights.THRESHOLD,
        device: Any = None,
        batch_size: int = 16,
    ) -> None:
        require("torch", "SpellingCorrector")
        check_positive("batch_size", batch_size)
        self.threshold = _check_threshold(threshold)
        self.batch_size = batch_size
        self._model = models.HanModel(model, tokenizer)
        self.model = model.eval()
        self.tokenizer = tokenizer
        if device is not None:
            try:
                model.to(device)
            except (AssertionError, RuntimeError) as error:
                raise ValueError(f"The device {device!r} cannot be used: {error}") from error
        self._confusions = Confusions(self._model.chars)

    @classmethod
    def from_pretrained(cls, name: FilePath = DEFAULT_MODEL, **options: Any) -> Self:
        """Load a folder or a Hub repository. One without a trained masked-LM head is refused.

        Args:
            **options: Those of the class, and those for loading, such as `revision` or `dtype`.
        """
        own = {k: options.pop(k) for k in ("threshold", "device", "batch_size") if k in options}
        _check_threshold(own.get("threshold", 0))
        return cls(*models.load(name, options), **own)

    def __call__(
        self,
        texts: Any,
        *,
        keep: Iterable[str] | None = None,
        words: Iterable[str] | None = None,
        threshold: float | None = None,
    ) -> Any:
        """`{"text", "edits"}` for one text, or a list of them for a batch.

        Each edit is `{"start", "old", "new", "score"}`.

        Args:
            keep: Words, such as names, inside which nothing changes.
            words: Your own terms. Nothing changes inside them either. Text that differs from one
                of three or more characters by a single character of the same or a near syllable
                is corrected to it, with a score of 1.
            threshold: In place of the corrector's own.
        """
        if isinstance(texts, str):
            return self([texts], keep=keep, words=words, threshold=threshold)[0]
        least = _check_threshold(self.threshold if threshold is None else threshold)
        indexes = index_of(keep, "keep"), index_of(words, "words")
        drafts = [Draft(text, *indexes) for text in check_column(texts, sys.maxsize, "texts")]
        changed = drafts
        known = dict[Piece, Proposals]()
        for _ in range(_LOOKS):
            changed = self._look(changed, known, least)
        return [draft.result() for draft in drafts]

    def _look(
        self, drafts: list[Draft], known: dict[Piece, Proposals], least: float
    ) -> list[Draft]:
        """Edit the drafts, and return those that changed. `known` collects the examined pieces."""
        size = min(_PIECE_CHARS, self._model.max_length - 2)
        cut = [[*pieces.cut(each.text, each.is_fixed, each.script, size)] for each in drafts]
        new = dict.fromkeys(piece for own in cut for _, piece in own if piece not in known)
        known |= self._propose(sorted(new, key=lambda piece: len(piece.text)))  # Less padding.
        changed = []
        for draft, own in zip(drafts, cut, strict=True):
            proposed = {start + at: x for start, piece in own for at, x in known[piece].items()}
            if draft.apply({at: each for at, each in proposed.items() if each[1] > least}):
                changed.append(draft)
        return changed

    def _propose(self, new: list[Piece]) -> dict[Piece, Proposals]:
        found: dict[Piece, Proposals] = {piece: {} for piece in new}
        for at in range(0, len(new), self.batch_size):
            for place, best, score in self._examine(new[at : at + self.batch_size]):
                found[place.piece][place.start] = self._model.chars[best], score
        return found

    def _examine(self, batch: list[Piece]) -> Iterator[tuple[Place, int, float]]:
        """Each suspect, with its best candidate and that one's score."""
        inputs, places = self._encode(batch)
        if not places:
            return
        model = self._model
        (rows, columns, written) = np.array([x[:3] for x in places]).T
        unmasked = model.log_probabilities(inputs, rows, columns)
        suspects = {}
        for at, (place, seen) in enumerate(zip(places, unmasked, strict=True)):
            suspicion = self._score(
                self._suspicion, place, weights.unmasked_terms(seen, place.written)
            ).max()
            if suspicion > _LEAST_SUSPICION:
                suspects[at] = suspicion
        waiting = sorted(suspects, key=suspects.__getitem__, reverse=True)
        for _ in range(_ROUNDS):
            chosen, waiting = _spread_out(waiting, places)
            if not chosen:
                return
            ids = model.ids[written[chosen]]
            model.put(inputs, rows[chosen], columns[chosen], self.tokenizer.mask_token_id)
            masked = model.log_probabilities(inputs, rows[chosen], columns[chosen])
            for index, (at, seen) in enumerate(zip(chosen, masked, strict=True)):
                terms = weights.masked_terms(unmasked[at], seen, written[at])
                scores = self._score(self._confidence, places[at], terms)
                best = int(scores.argmax())
                yield places[at], best, float(np.exp(-np.logaddexp(0, -scores[best])))
                if scores[best] > 0:  # The next round reads the text with the likely edits made.
                    ids[index] = model.ids[best]
            model.put(inputs, rows[chosen], columns[chosen], ids)

    def _score(self, weighing: weights.Weights, place: Place, terms: list[Array]) -> Array:
        return weighing.score(self._confusions.of(place.written, place.piece.script), terms)

    def _encode(self, batch: list[Piece]) -> tuple[dict[str, Array], list[Place]]:
        """The model's inputs, and the open characters that are a token by themselves."""
        encoded = self.tokenizer(
            [piece.text for piece in batch],
            padding=True,
            padding_side="right",
            truncation=True,
            max_length=self._model.max_length,
            return_overflowing_tokens=True,  # A character can be several tokens.
            return_offsets_mapping=True,
            return_attention_mask=True,
            split_special_tokens=True,
            return_tensors="np",
        )
        inputs = dict(encoded)
        places = []
        owners = inputs.pop("overflow_to_sample_mapping")
        offsets = inputs.pop("offset_mapping")
        written = self._model.index_of[inputs["input_ids"]]
        for row, column in np.argwhere(written >= 0).tolist():
            piece = batch[owners[row]]
            start = int(offsets[row, column, 0])
            index = int(written[row, column])
            if start in piece.places and piece.text[start] == self._model.chars[index]:
                places.append(Place(row, column, index, piece, start))
        return inputs, places


def _check_threshold(threshold: Any) -> float:
    if not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise ValueError(f"threshold must be a number from 0 to 1, not {threshold!r}.")
    return float(threshold)


def _spread_out(suspects: list[int], places: list[Place]) -> tuple[list[int], list[int]]:
    """Those that can be masked together, taken in order, and the rest."""
    chosen: list[int] = []
    rest: list[int] = []
    near = set[tuple[int, int]]()
    for at in suspects:
        row, column, *_ = places[at]
        if (row, column) in near:
            rest.append(at)
        else:
            chosen.append(at)
            near.update((row, column + step) for step in (-1, 1))
    return chosen, rest
