"""`SpellingCorrector`: find suspects, mask them, and weigh what the model would write there."""

import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from extra_tokenizers.checkpoint.files import FilePath
from extra_tokenizers.inputs import check_column
from extra_tokenizers.optional import require
from extra_tokenizers.ragged import Array
from extra_tokenizers.spelling import model as models, pieces, weights
from extra_tokenizers.spelling.confusions import Confusions
from extra_tokenizers.spelling.pieces import Piece

DEFAULT_MODEL = "google-bert/bert-base-chinese"
_PIECE_CHARS = 126
_SORTED_BATCHES = 64
"""Pieces are sorted by length, so many batches at a time, for less padding."""
_LEAST_SUSPICION = -5.5
"""The log-odds from which a character is a suspect. A sentence has about four."""
_ROUNDS = 2
"""So many masked copies are run. Each masks as many suspects as it can, never two side by side."""


class Place(NamedTuple):
    """A character that may change."""

    row: int
    column: int
    number: int
    """Which text it is in."""
    start: int
    written: int
    script: int


class SpellingCorrector:
    """Corrects Chinese typos with a masked language model that needs no training for it.

        corrector = SpellingCorrector.from_pretrained("google-bert/bert-base-chinese")
        corrector("我非常高心。")["text"]  # 我非常高兴。

    Only single Han characters change. It needs the `train` extra.

    Args:
        model: Any Chinese masked language model, ChineseBERT included. It is put in eval mode.
        tokenizer: Its fast tokenizer.
        threshold: The score, from 0 to 1, that an edit must pass. A higher one changes less.
        device: Where to move the model. By default it stays where it is.
        batch_size: How many sentences, or pieces of a long text, the model takes at once.
    """

    _suspicion, _confidence = weights.SUSPICION, weights.CONFIDENCE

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
        if not isinstance(batch_size, int) or batch_size < 1:
            raise ValueError(f"batch_size must be a positive integer, not {batch_size!r}.")
        self.threshold, self.batch_size = _check_threshold(threshold), batch_size
        self._model = models.HanModel(model, tokenizer)
        self.model, self.tokenizer = model.eval(), tokenizer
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
        self, texts: Any, *, keep: Iterable[str] | None = None, threshold: float | None = None
    ) -> Any:
        """`{"text", "edits"}` for one text, or a list of them for a batch.

        Each edit is `{"start", "old", "new", "score"}`.

        Args:
            keep: Words, such as names, inside which nothing changes.
            threshold: In place of the corrector's own.
        """
        if isinstance(texts, str):
            return self([texts], keep=keep, threshold=threshold)[0]
        texts = check_column(texts, sys.maxsize, "texts")
        words = [keep] if isinstance(keep, str) else [] if keep is None else list(keep)
        words = check_column(words, sys.maxsize, "keep")
        least = _check_threshold(self.threshold if threshold is None else threshold)
        found: list[dict[int, tuple[str, float]]] = [{} for _ in texts]
        size = min(_PIECE_CHARS, self._model.max_length - 2)
        for batch in self._batches(pieces.cut(texts, size, words)):
            for place, new, score in self._examine(batch):
                if score > least:
                    found[place.number][place.start] = self._model.chars[new], score
        return [*map(_apply, texts, found)]

    def _batches(self, stream: Iterator[Piece]) -> Iterator[list[Piece]]:
        while some := [*islice(stream, self.batch_size * _SORTED_BATCHES)]:
            some.sort(key=lambda piece: len(piece.text))
            yield from (
                some[at : at + self.batch_size] for at in range(0, len(some), self.batch_size)
            )

    def _examine(self, batch: list[Piece]) -> Iterator[tuple[Place, int, float]]:
        """Each suspect, with its best candidate and that one's score."""
        inputs, places = self._encode(batch)
        if not places:
            return
        model, (rows, columns, *_, written, _) = self._model, np.array(places).T
        unmasked, suspects = model.ask(inputs, rows, columns), {}
        for at, (place, seen) in enumerate(zip(places, unmasked, strict=True)):
            doubt = np.log(1e-7 - np.expm1(seen[place.written]))
            suspicion = self._score(self._suspicion, place, [seen, doubt]).max()
            if suspicion > _LEAST_SUSPICION:
                suspects[at] = suspicion
        waiting = sorted(suspects, key=suspects.__getitem__, reverse=True)
        for _ in range(_ROUNDS):
            chosen, waiting = _spread_out(waiting, places)
            if not chosen:
                return
            ids = model.ids[written[chosen]]
            model.put(inputs, rows[chosen], columns[chosen], self.tokenizer.mask_token_id)
            masked = model.ask(inputs, rows[chosen], columns[chosen])
            for index, (at, seen) in enumerate(zip(chosen, masked, strict=True)):
                terms = [unmasked[at], seen, seen[written[at]]]
                scores = self._score(self._confidence, places[at], terms)
                best = int(scores.argmax())
                yield places[at], best, float(np.exp(-np.logaddexp(0, -scores[best])))
                if scores[best] > 0:  # The next round reads the text with the likely edits made.
                    ids[index] = model.ids[best]
            model.put(inputs, rows[chosen], columns[chosen], ids)

    def _score(self, weighing: weights.Weights, place: Place, terms: list[Array]) -> Array:
        return weighing.score(self._confusions.of(place.written, place.script), terms)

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
        inputs, places = dict(encoded), []
        owners, offsets = inputs.pop("overflow_to_sample_mapping"), inputs.pop("offset_mapping")
        written = self._model.index_of[inputs["input_ids"]]
        for row, column in np.argwhere(written >= 0).tolist():
            piece, start = batch[owners[row]], int(offsets[row, column, 0])
            index = int(written[row, column])
            if start in piece.places and piece.text[start] == self._model.chars[index]:
                places.append(
                    Place(row, column, piece.number, piece.start + start, index, piece.script)
                )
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


def _apply(text: str, found: dict[int, tuple[str, float]]) -> dict[str, Any]:
    """The text with the edits made. Of two side by side the better is taken, as either may do."""
    taken = set[int]()
    for at in sorted(found, key=lambda at: -found[at][1]):
        if taken.isdisjoint((at - 1, at + 1)):
            taken.add(at)
    parts, edits, done = list[str](), [], 0
    for at in sorted(taken):
        new, score = found[at]
        edits.append({"start": at, "old": text[at], "new": new, "score": score})
        parts += text[done:at], new
        done = at + 1
    return {"text": "".join(parts) + text[done:], "edits": edits}
