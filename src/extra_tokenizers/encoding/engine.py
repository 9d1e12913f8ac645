"""From texts to finished rows through flat arrays, for one state of a backend."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike
from tokenizers import AddedToken, Tokenizer
from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast

from extra_tokenizers.encoding import placing, truncation
from extra_tokenizers.encoding.distinct_words import WordSplitter
from extra_tokenizers.encoding.outputs import COMPACT
from extra_tokenizers.encoding.plan import UNDERSTOOD, Plan, Request, settings_of
from extra_tokenizers.encoding.prepared_output import PreparedOutput, prepare
from extra_tokenizers.encoding.rows import OFFSETS, Rows
from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.token_output import TokenOutput
from extra_tokenizers.encoding.tokens import Splitter
from extra_tokenizers.utils.batch import Batch
from extra_tokenizers.utils.ragged import Array, boundaries, lengths_of

# Working memory stays flat, and mostly in the processor's cache, with blocks of this size.
_BLOCK_CHARS = 120_000

# An output's name is a key of the result, and an option of the call.
_TAKEN_NAMES = {*COMPACT, *UNDERSTOOD, "labels", "padding", "text", "text_pair", "truncation"}
_TAKEN_NAMES |= {option.removeprefix("return_") for option in UNDERSTOOD}

T = TypeVar("T")


class Engine:
    """A backend's splitter, plans and tables. Without a splitter, every plan is the stock path."""

    def __init__(
        self,
        snapshot: Snapshot,
        splitter: Splitter | None,
        describe_outputs: Callable[[], Iterable[TokenOutput]],
    ) -> None:
        self.snapshot = snapshot
        self.splitter = splitter
        self.known_characters: set[str] = set()
        """The characters for which the backend has been seen to have tokens."""
        self._describe_outputs = describe_outputs
        # A request holds a dict, and so is no key. Programs use only a few, which are searched.
        self._plans: deque[tuple[Request, tuple[Any, ...], Plan]] = deque(maxlen=8)
        self._derived: dict[Callable[..., Any], Any] = {}

    @cached_property
    def outputs(self) -> dict[str, PreparedOutput]:
        """The tokenizer's extra outputs, for this vocabulary."""
        outputs: dict[str, PreparedOutput] = {}
        for output in map(prepare, self._describe_outputs()):
            if output.name in outputs or output.name in _TAKEN_NAMES:
                raise ValueError(f"extra_outputs gives {output.name!r}, which is taken already.")
            output.check_covers(self.snapshot.id_count)
            outputs[output.name] = output
        return outputs

    @cached_property
    def needs_values(self) -> bool:
        """Whether some output has only the values that the caller gives."""
        return any(output.must_be_given for output in self.outputs.values())

    def forget_outputs(self) -> None:
        """Have the outputs described again when they are next needed."""
        vars(self).pop("outputs", None)
        vars(self).pop("needs_values", None)
        self._plans.clear()
        self._derived.clear()

    def tokens(self) -> list[str]:
        return tokens_by_id(self.snapshot.backend, self.snapshot.added_tokens)

    def derived(self, build: Callable[["Engine"], T]) -> T:
        """`build(self)`, computed once. It goes stale, and is dropped, with the engine."""
        if build not in self._derived:
            self._derived[build] = build(self)
        return self._derived[build]  # type: ignore[no-any-return]

    def plan(self, tokenizer: PreTrainedTokenizerFast, request: Request) -> Plan:
        """The plan for a request under the tokenizer's current settings."""
        options, more_outputs, _, _ = request
        settings = settings_of(tokenizer, options)
        for known_request, known_settings, plan in self._plans:
            if known_settings == settings and known_request == request:
                return plan

        plan = Plan.resolve(tokenizer, options, more_outputs)
        plan.extra = {name: self.outputs[name] for name in more_outputs if name in self.outputs}
        plan.adds_rows = any(output.adds_rows for output in plan.extra.values())
        if not plan.is_valid():  # Its options may be arrays, or may change, so it is not kept.
            return plan
        if self.splitter:
            plan.choose_path(self.snapshot, self.splitter, request)
        input_names, *others = settings
        # The names are copied, since callers change that list in place.
        self._plans.appendleft((request, (input_names[:], *others), plan))
        return plan

    def encode(self, batch: Batch, plan: Plan, dtypes: Mapping[str, DTypeLike]) -> Rows:
        """A row for each text or pair, or for each of its windows."""
        assert plan.template
        parts = blocks(batch)
        sides = [
            Rows.concatenate([self._split(part, side, plan) for part in parts])
            for side in range(batch.side_count)
        ]
        examples = None
        if plan.truncation:
            sides, examples = _truncate(sides, plan, batch.first_row)
        rows = plan.template.fill(sides, dtypes)
        if not plan.overflow:
            return rows
        if examples is None:  # Nothing was cut, so each example is one window.
            examples = np.arange(len(batch.firsts))
        return rows._replace(examples=examples)

    def _split(self, batch: Batch, side: int, plan: Plan) -> Rows:
        """The columns that one side's own tokens have, before any are cut."""
        assert self.splitter
        texts = batch.texts(side)
        wants_words = "word_ids" in plan.outputs
        lines = placing.lines_of(texts, plan.pre_split)
        counts, ids, starts, lengths, words = self.splitter.split(
            lines, plan.split_special_tokens, wants_words and not plan.pre_split
        )

        columns = {"input_ids": ids}
        if OFFSETS in plan.outputs:
            starts_in_line = starts - lines.bounds[:-1].repeat(counts)
            columns[OFFSETS] = np.stack([starts_in_line, starts_in_line + lengths], axis=1)
        word_of_token = None
        if plan.pre_split:
            word_of_token = np.arange(len(counts)).repeat(counts)
            counts, words = _regroup(counts, word_of_token, lengths_of(texts))
        elif wants_words and len(words):
            first_tokens = boundaries(counts)[:-1]
            words = words - words.take(first_tokens.repeat(counts))  # Each text counts from 0.
        if wants_words:
            columns["word_ids"] = words

        places = placing.Places(texts, placing.Spans(lines, starts, lengths), word_of_token)
        for name, output in plan.extra.items():
            columns[name] = output.number_tokens(ids, places, batch.overrides.get((name, side)))
        return Rows(counts, columns)


def tokens_by_id(backend: Tokenizer, added: Mapping[int, AddedToken]) -> list[str]:
    """The token of each id. An added one is as it was added, and an unused id has `""`."""
    by_id = {index: token for token, index in backend.get_vocab(False).items()}
    by_id |= {index: token.content for index, token in added.items()}
    return [by_id.get(index, "") for index in range(max(by_id, default=-1) + 1)]


def _truncate(sides: list[Rows], plan: Plan, first_row: int) -> tuple[list[Rows], Array | None]:
    """Each side's tokens by window, and each window's example. None if nothing had to be cut."""
    assert plan.template
    assert plan.truncation
    counts = [side.lengths for side in sides]
    special_count = plan.template.special_count
    totals = sum(counts[1:], counts[0])
    if totals.item(totals.argmax()) + special_count <= plan.truncation.max_length:
        return sides, None
    windows = truncation.cut(counts, special_count, plan.truncation, plan.overflow, first_row)
    kept = [
        side.select(windows.examples, firsts, lengths)
        for side, firsts, lengths in zip(sides, windows.firsts, windows.counts, strict=True)
    ]
    return kept, windows.examples


def _regroup(counts: Array, word_of_token: Array, word_counts: Array) -> tuple[Array, Array]:
    """Return each text's count of tokens and each token's word id, given each word's count.

    Here the first text has two words, of one token and of two. The second has one word:

    >>> _regroup(np.array([1, 2, 1]), np.array([0, 1, 1, 2]), word_counts=np.array([2, 1]))
    (array([3, 1]), array([0, 1, 1, 0]))
    """
    first_words = boundaries(word_counts)
    counts_by_text = np.diff(boundaries(counts).take(first_words))
    return counts_by_text, word_of_token - first_words[:-1].repeat(counts_by_text)


def blocks(batch: Batch) -> list[Batch]:
    """Runs of examples with about `_BLOCK_CHARS` characters, or words. No text is cut.

    >>> [part.first_row for part in blocks(Batch(["a" * 100_000] * 2, None, False))]
    [0, 1]
    """
    total = batch.size + len(batch.firsts)
    if total <= _BLOCK_CHARS:
        return [batch]
    sizes = lengths_of(batch.firsts) + 1
    if batch.seconds:
        sizes += lengths_of(batch.seconds)
    ends = np.cumsum(sizes)
    marks = np.linspace(0, ends[-1], math.ceil(total / _BLOCK_CHARS) + 1)
    cuts = ends.searchsorted(marks, "right").tolist()
    return [batch.cut(start, end) for start, end in pairwise(cuts) if end > start]


class EngineCache:
    """Holds a tokenizer's engine while its backend stays the same. A copy starts empty."""

    def __init__(self) -> None:
        self.latest: Engine | None = None

    def __reduce__(self) -> tuple[type["EngineCache"], tuple[()]]:
        # `datasets` hashes a tokenizer's attributes through this. The engine must not count.
        return EngineCache, ()

    def current(self, backend: Tokenizer) -> Engine | None:
        """Return the cached engine, unless the backend has changed since it was built."""
        engine = self.latest
        return engine if engine and engine.snapshot.is_current(backend) else None

    def rebuild(
        self,
        snapshot: Snapshot,
        build_splitter: Callable[[Snapshot], Splitter | None],
        describe_outputs: Callable[[], Iterable[TokenOutput]],
    ) -> Engine:
        """Build, cache and return the engine for a new snapshot."""
        splitter = build_splitter(snapshot) if snapshot.is_copy else None
        self.latest = Engine(snapshot, splitter or WordSplitter.build(snapshot), describe_outputs)
        return self.latest
