"""From texts to finished rows through flat arrays, for one state of a backend."""

from collections import deque
from collections.abc import Callable, Mapping
from itertools import chain, pairwise
from typing import Any, TypeVar

import numpy as np

from extra_tokenizers.encoding import truncation
from extra_tokenizers.encoding.plan import UNDERSTOOD, Plan, settings_of
from extra_tokenizers.encoding.rows import OFFSETS, Rows
from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.tokens import Annotator, Splitter
from extra_tokenizers.utils.ragged import Array, Lines, boundaries, flatten, join_lines, lengths_of
from extra_tokenizers.validation.texts import Batch

# Working memory stays flat, and mostly in the processor's cache, with blocks of this size.
_BLOCK_CHARS = 120_000

T = TypeVar("T")


class Engine:
    """A backend's splitter, plans and tables. Without a splitter, every plan is the stock path."""

    def __init__(
        self, snapshot: Snapshot, splitter: Splitter | None, annotators: Mapping[str, Annotator]
    ) -> None:
        self.snapshot = snapshot
        self.splitter = splitter
        self.annotators = annotators
        self._plans: deque[tuple[tuple[Any, ...], Plan]] = deque(maxlen=8)
        self._derived: dict[Any, Any] = {}
        self.by_id = {
            name: np.array([*map(annotator.read_token, self.tokens())], np.uint16)
            for name, annotator in annotators.items()
            if annotator.reads_tokens
        }
        """For an extra output that can also come from the token alone, each id's entry number."""

    def tokens(self) -> list[str]:
        """The token of each id. An added one is as it was added, and an unused id has `""`."""
        vocab = self.snapshot.backend.get_vocab(False)
        by_id = {index: token for token, index in vocab.items()}
        by_id |= {index: token.content for index, token in self.snapshot.added_tokens.items()}
        return [by_id.get(index, "") for index in range(max(by_id, default=-1) + 1)]

    def derived(self, build: Callable[["Engine"], T]) -> T:
        """`build(self)`, computed once. It goes stale, and is dropped, with the engine."""
        if build not in self._derived:
            self._derived[build] = build(self)
        return self._derived[build]  # type: ignore[no-any-return]

    def plan(
        self, tokenizer: Any, options: dict[str, Any], sides: int, more: tuple[str, ...] = ()
    ) -> Plan:
        """The plan for examples of so many texts, or for the stock path if `sides` is 0."""
        key = settings_of(tokenizer, options), sides, more, options
        for known, plan in self._plans:
            if known == key:
                return plan
        plan = Plan.resolve(tokenizer, options, (*more, *self.annotators))
        if sides and self.splitter:
            plan.choose_path(self.snapshot, self.splitter, sides)
        if UNDERSTOOD.issuperset(options):
            names, *settings = key[0]
            self._plans.appendleft((((names[:], *settings), *key[1:]), plan))
        return plan

    def encode(self, batch: Batch, plan: Plan, dtypes: Mapping[str, Any]) -> Rows:
        """A row for each text or pair, or for each of its windows."""
        assert plan.template
        parts = blocks(batch)
        texts = [
            Rows.concatenate([self._split(part, side, plan) for part in parts])
            for side in range(batch.side_count)
        ]
        owners = np.arange(len(batch.firsts)) if plan.overflow else None
        limits = plan.truncation
        if limits:
            counts = [text.lengths for text in texts]
            specials = plan.template.special_count
            totals = sum(counts[1:], counts[0])
            if totals.item(totals.argmax()) + specials > limits.max_length:
                cut = truncation.cut(counts, specials, limits, plan.overflow, batch.first_row)
                kept = zip(texts, cut.firsts, cut.counts, strict=True)
                texts = [text.select(cut.owners, first, count) for text, first, count in kept]
                owners = cut.owners if plan.overflow else None
        lengths, columns, _ = plan.template.fill(texts, dtypes)
        return Rows(lengths, columns, owners)

    def _split(self, batch: Batch, side: int, plan: Plan) -> Rows:
        """The columns that one side's own tokens have, before any are cut."""
        assert self.splitter
        texts = batch.texts(side)
        with_words = "word_ids" in plan.outputs
        lines = join_lines([*chain.from_iterable(texts), ""] if plan.pre_split else texts)
        counts, ids, starts, lengths, words = self.splitter.split(
            lines, plan.split_special_tokens, with_words and not plan.pre_split
        )
        columns = {"input_ids": ids}
        if OFFSETS in plan.outputs:
            own = starts - lines.bounds[:-1].repeat(counts)
            columns[OFFSETS] = np.stack([own, own + lengths], axis=1)
        if plan.pre_split:
            counts, starts, words = _regroup(counts, starts, lengths_of(texts))
            lines = join_lines([*map("".join, texts)])
        elif with_words and len(words):
            words = words - words.take(boundaries(counts)[:-1].repeat(counts))
        if with_words:
            columns["word_ids"] = words
        for name, annotator in self.annotators.items():
            if name in plan.outputs:
                numbers = _overlay(annotator.read(lines), lines, batch.given.get((name, side)))
                numbers = numbers.take(starts) * (lengths == 1)
                if name in self.by_id:
                    numbers = np.where(numbers, numbers, self.by_id[name].take(ids))
                columns[name] = numbers
        return Rows(counts, columns)


def _regroup(counts: Array, starts: Array, sizes: Array) -> tuple[Array, Array, Array]:
    """From a line for each word to a line for each text of `sizes` words: counts, starts, words.

    The words `"银\\n行\\n猫\\n"` become the texts `"银行\\n猫\\n"`:

    >>> _regroup(np.array([1, 1, 1]), np.array([0, 2, 4]), np.array([2, 1]))
    (array([2, 1]), array([0, 1, 3]), array([0, 1, 0]))
    """
    words = np.arange(len(counts)).repeat(counts)
    first_words = boundaries(sizes)
    counts = np.diff(boundaries(counts).take(first_words))
    rows = np.arange(len(sizes)).repeat(counts)
    return counts, starts - words + rows, words - first_words.take(rows)


def _overlay(numbers: Array, lines: Lines, given: list[list[int]] | None) -> Array:
    """The characters' entry numbers, with those that the caller has given in their place."""
    if given is None:
        return numbers
    chosen = flatten([[*row, 0] for row in given], np.uint16)
    return np.where(chosen, chosen, numbers)


def blocks(batch: Batch) -> list[Batch]:
    """Runs of examples with about `_BLOCK_CHARS` characters, or words. No text is cut.

    >>> [part.first_row for part in blocks(Batch(["a" * 100_000] * 2, None, False))]
    [0, 1]
    """
    total = batch.size + len(batch.firsts)
    if total <= _BLOCK_CHARS:
        return [batch]
    sides = [lengths_of(batch.texts(side)) for side in range(batch.side_count)]
    ends = np.cumsum(sum(sides, 1))
    marks = np.linspace(0, ends[-1], -(-total // _BLOCK_CHARS) + 1)
    cuts = pairwise(ends.searchsorted(marks, "right").tolist())
    return [batch.cut(start, end) for start, end in cuts if end > start]


class EngineCache:
    """Holds a tokenizer's engine while its backend stays the same. A copy starts empty."""

    def __init__(self) -> None:
        self._engine: Engine | None = None

    def __reduce__(self) -> tuple[type["EngineCache"], tuple[()]]:
        return EngineCache, ()

    def get(self, tokenizer: Any) -> Engine:
        """The cached engine, rebuilt if the backend has changed: see `Snapshot.is_current`."""
        backend = tokenizer.backend_tokenizer
        annotators = tokenizer._annotators
        engine = self._engine
        if engine and engine.snapshot.is_current(backend):
            return engine
        snapshot = Snapshot(backend)
        splitter = tokenizer._build_splitter(snapshot) if snapshot.is_copy else None
        self._engine = Engine(snapshot, splitter, annotators)
        return self._engine
