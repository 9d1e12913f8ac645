"""`SpellingCorrector`: find suspects, mask them, and weigh what the model would write there."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias, overload

import numpy as np
from transformers import PreTrainedTokenizerBase

from extra_tokenizers.runtime import models
from extra_tokenizers.spelling import evidence, pieces
from extra_tokenizers.spelling.confusions import Confusions
from extra_tokenizers.spelling.draft import Correction, Draft, Proposal
from extra_tokenizers.spelling.model import HanModel
from extra_tokenizers.spelling.pieces import TextPiece
from extra_tokenizers.spelling.recurring import Recurring
from extra_tokenizers.spelling.terms import index_of
from extra_tokenizers.utils.aliases import FilePath, Texts
from extra_tokenizers.utils.ragged import Array
from extra_tokenizers.validation.options import check_positive
from extra_tokenizers.validation.texts import check_column

if TYPE_CHECKING:
    import torch

DEFAULT_MODEL = "google-bert/bert-base-chinese"
_PIECE_CHARS = 126
_LEAST_SUSPICION = -5.5
"""The log-odds from which a character is a suspect. A sentence has about four."""
_ROUNDS = 2
"""So many masked copies are run. Each masks as many suspects as it can, never two side by side."""
_LOOKS = 3
"""A sentence that has changed is examined again, up to so many times in all."""
_UNLIKELY = -5
"""Under a mask, a character with a lower log-probability yields to one of the user's words."""

Proposals: TypeAlias = dict[int, Proposal]
"""By position in a piece, or in a text."""
Progress: TypeAlias = Callable[[int, int], None]
"""Takes the number of pieces that have been examined, and the number known so far."""
Terms: TypeAlias = Iterable[str] | Mapping[str, str]


class Place(NamedTuple):
    """A character that may change."""

    row: int
    column: int
    written: int
    piece: TextPiece
    start: int
    """Where it is in the piece's text."""


class SpellingCorrector:
    """Corrects Chinese typos with a masked language model that needs no training for it.

        corrector = SpellingCorrector.from_pretrained("google-bert/bert-base-chinese")
        corrector("我非常高心。")["text"]  # 我非常高兴。

    Only single Han characters change, and only in prose: none in Markdown's code, math or link
    targets, or in a URL, an e-mail address or a file path. It needs the `train` extra, or for an
    exported model only the `onnx` extra.

    Args:
        model: A Chinese masked language model, such as BERT or ChineseBERT. It runs in eval mode.
        tokenizer: Its fast tokenizer.
        threshold: The score, from 0 to 1, that an edit must pass. A higher one changes less.
        device: Where to move the model. By default it stays where it is.
        batch_size: How many sentences, or pieces of a long text, the model takes at once.
    """

    _suspicion = evidence.SUSPICION
    _confidence = evidence.CONFIDENCE

    def __init__(
        self,
        model: models.Model,
        tokenizer: PreTrainedTokenizerBase,
        *,
        threshold: float = evidence.THRESHOLD,
        device: "str | int | torch.device | None" = None,
        batch_size: int = 16,
    ) -> None:
        check_positive("batch_size", batch_size)
        self.threshold = _check_threshold(threshold)
        self.batch_size = batch_size
        self._model = HanModel(model, tokenizer)
        models.prepare(model, device)
        self.model = model
        self.tokenizer = tokenizer
        self._confusions = Confusions(self._model.chars)

    @classmethod
    def from_pretrained(cls, name: FilePath = DEFAULT_MODEL, **options: Any) -> Self:
        """Load a folder or a Hub repository. One without a trained masked-LM head is refused.

        The model runs on a GPU if there is one, and in bfloat16 on a CPU that has instructions for
        it. `device` and `dtype` override that.

        Args:
            **options: The class's arguments, and loading options such as `revision` or `dtype`.
                A folder from `extra-tokenizers export` takes the options of `ExportedModel`.
        """
        names = options.keys() & {"threshold", "device", "batch_size"}
        class_options = {name: options.pop(name) for name in names}
        _check_threshold(class_options.get("threshold", 0))  # Before the slow part.
        model, tokenizer = models.load_masked_lm(name, class_options.get("device"), options)
        return cls(model, tokenizer, **class_options)

    @overload
    def __call__(self, texts: str, **options: Any) -> Correction: ...
    @overload
    def __call__(self, texts: Texts, **options: Any) -> list[Correction]: ...
    def __call__(  # type: ignore[misc]
        self,
        texts: str | Texts,
        *,
        keep: Iterable[str] | None = None,
        words: Terms | None = None,
        threshold: float | None = None,
    ) -> Correction | list[Correction]:
        """Correct a text and return its `Correction`, or correct a batch and return a list.

        A spelling that occurs five times in a text is taken as intended there.

        Args:
            keep: Words, such as names, inside which nothing changes.
            words: Your own terms. Nothing changes inside them either. Text that differs from one
                of three or more characters by a single character of the same or a near syllable
                is corrected to it, if the model agrees. Or a mapping of wrong spellings to right
                ones of equal length, which are always corrected. Such edits have the score 1.
            threshold: In place of the corrector's own.
        """
        if isinstance(texts, str):
            return self([texts], keep=keep, words=words, threshold=threshold)[0]
        threshold = _check_threshold(self.threshold if threshold is None else threshold)
        kept = index_of(keep, "keep")
        terms = index_of(words, "words")
        drafts = [Draft(text, kept, terms) for text in check_column(texts, sys.maxsize, "texts")]
        self._correct([[draft] for draft in drafts], threshold)
        return [draft.result() for draft in drafts]

    def _correct(
        self, groups: list[list[Draft]], threshold: float, progress: Progress | None = None
    ) -> None:
        """Edit the drafts. Recurring spellings are counted in each group, such as a run's files."""
        recurring: dict[Draft, Recurring] = {}
        for group in groups:
            recurring |= dict.fromkeys(group, Recurring(draft.original for draft in group))
        drafts = list(recurring)
        self._restore_words(drafts)
        examined: dict[TextPiece, Proposals] = {}
        for _ in range(_LOOKS):
            proposals = dict(
                zip(drafts, self._look(drafts, examined, threshold, progress), strict=True)
            )
            for draft, proposed in proposals.items():
                for position, (new, _score) in proposed.items():
                    recurring[draft].note(draft, position, new)
            drafts = []
            for draft, proposed in proposals.items():
                typos = {
                    position: proposal
                    for position, proposal in proposed.items()
                    if not recurring[draft].is_intended(draft.original, position, proposal.new)
                }
                if draft.apply(typos):
                    drafts.append(draft)

    @property
    def _piece_size(self) -> int:
        return min(_PIECE_CHARS, self._model.max_length - 2)

    def _restore_words(self, drafts: list[Draft]) -> None:
        """Correct the near misses of the user's words that the model agrees with.

        Otherwise 卷积核 among the words would turn 卷积和池化 into 卷积核池化.
        """
        misses = [(draft, draft.near_misses()) for draft in drafts]
        blanks = [
            pieces.around(draft.text, miss.position, self._piece_size)
            for draft, draft_misses in misses
            for miss in draft_misses
        ]
        opinions = self._model.fill_in(blanks, self.batch_size)
        for draft, draft_misses in misses:
            agreed = []
            for miss, log_probability in zip(draft_misses, opinions, strict=False):
                written = log_probability(draft.text[miss.position])
                if written < _UNLIKELY or log_probability(miss.new) > written:
                    agreed.append(miss)
            draft.restore_words(agreed)

    def _look(
        self,
        drafts: list[Draft],
        examined: dict[TextPiece, Proposals],
        threshold: float,
        progress: Progress | None,
    ) -> list[Proposals]:
        """Return each draft's proposals over the threshold. `examined` collects every piece's."""
        cuts = [
            list(pieces.cut(draft.text, draft.is_fixed, draft.script, self._piece_size))
            for draft in drafts
        ]
        distinct = dict.fromkeys(piece for cut in cuts for _, piece in cut)
        new = [piece for piece in distinct if piece not in examined]
        new.sort(key=lambda piece: len(piece.text))  # Less padding.
        total = len(examined) + len(new)
        for start in range(0, len(new), self.batch_size):
            examined |= self._propose(new[start : start + self.batch_size])
            if progress:
                progress(len(examined), total)
        return [
            {
                piece_start + position: proposal
                for piece_start, piece in cut
                for position, proposal in examined[piece].items()
                if proposal.score > threshold
            }
            for cut in cuts
        ]

    def _propose(self, batch: list[TextPiece]) -> dict[TextPiece, Proposals]:
        proposals: dict[TextPiece, Proposals] = {piece: {} for piece in batch}
        for place, best, score in self._examine(batch):
            proposals[place.piece][place.start] = Proposal(self._model.chars[best], score)
        return proposals

    def _examine(self, batch: list[TextPiece]) -> Iterator[tuple[Place, int, float]]:
        """Yield each suspect, with its best candidate and that one's score."""
        inputs, places = self._encode(batch)
        if not places:
            return
        model = self._model
        rows, columns, written = np.array([place[:3] for place in places]).T
        unmasked = model.log_probabilities(inputs, rows, columns)
        waiting = self._find_suspects(places, unmasked)
        for _ in range(_ROUNDS):
            chosen, waiting = _spread_out(waiting, places)
            if not chosen:
                return
            ids = model.ids[written[chosen]]
            model.put(inputs, rows[chosen], columns[chosen], self.tokenizer.mask_token_id)
            masked = model.log_probabilities(inputs, rows[chosen], columns[chosen])
            for number, suspect in enumerate(chosen):
                terms = evidence.masked_terms(unmasked[suspect], masked[number], written[suspect])
                log_odds = self._score(self._confidence, places[suspect], terms)
                best = int(log_odds.argmax())
                probability = np.exp(-np.logaddexp(0, -log_odds[best]))
                yield places[suspect], best, float(probability)
                if log_odds[best] > 0:  # The next round reads the text with the likely edits made.
                    ids[number] = model.ids[best]
            model.put(inputs, rows[chosen], columns[chosen], ids)

    def _find_suspects(self, places: list[Place], unmasked: Array) -> list[int]:
        """Return the indices of the places that are worth masking, the most suspicious first."""
        suspicions = {}
        for index, place in enumerate(places):
            terms = evidence.unmasked_terms(unmasked[index], place.written)
            suspicion = self._score(self._suspicion, place, terms).max()
            if suspicion > _LEAST_SUSPICION:
                suspicions[index] = suspicion
        return sorted(suspicions, key=suspicions.__getitem__, reverse=True)

    def _score(self, weighing: evidence.Weights, place: Place, terms: list[Array]) -> Array:
        return weighing.score(self._confusions.of(place.written, place.piece.script), terms)

    def _encode(self, batch: list[TextPiece]) -> tuple[dict[str, Array], list[Place]]:
        """Return the model's inputs, and the open characters that are a token by themselves."""
        inputs, piece_of_row, offsets = self._model.encode([piece.text for piece in batch])
        places = []
        written = self._model.index_of[inputs["input_ids"]]
        for row, column in np.argwhere(written >= 0).tolist():
            piece = batch[piece_of_row[row]]
            start = int(offsets[row, column, 0])
            index = int(written[row, column])
            if start in piece.places and piece.text[start] == self._model.chars[index]:
                places.append(Place(row, column, index, piece, start))
        return inputs, places


def _check_threshold(threshold: object) -> float:
    if not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise ValueError(f"threshold must be a number from 0 to 1, not {threshold!r}.")
    return float(threshold)


def _spread_out(suspects: list[int], places: list[Place]) -> tuple[list[int], list[int]]:
    """Choose suspects in order, never two side by side. Return the chosen ones and the rest."""
    chosen: list[int] = []
    rest: list[int] = []
    near = set[tuple[int, int]]()
    for suspect in suspects:
        row, column, *_ = places[suspect]
        if (row, column) in near:
            rest.append(suspect)
        else:
            chosen.append(suspect)
            near.update((row, column + step) for step in (-1, 1))
    return chosen, rest
