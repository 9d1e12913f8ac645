"""From texts to finished rows, for one state of a backend."""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from extra_tokenizers.encoding.assembly import Rows, Template, truncate, truncate_short
from extra_tokenizers.encoding.request import Request
from extra_tokenizers.encoding.shortcut import Shortcut
from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.tokens import Annotator, Splitter, Tokens
from extra_tokenizers.locking import ForkSafeLock
from extra_tokenizers.ragged import lengths_of

# Working memory stays flat, and mostly in the processor's cache, with blocks of this size.
_BLOCK_CHARS = 120_000
# Validating a snapshot compares every added token. This many cost little beside any call.
_FEW_ADDED_TOKENS = 32


class Engine:
    """Its methods return None where only the backend can give the answer, or the error."""

    def __init__(
        self, snapshot: Snapshot, splitter: Splitter | None, annotators: Mapping[str, Annotator]
    ) -> None:
        self.snapshot, self._splitter, self._annotators = snapshot, splitter, annotators
        self.last_call: Shortcut | None = None
        self._templates: dict[tuple[int, bool], Template | None] = {}

    def template(self, sides: int, request: Request) -> Template | None:
        """The layout of a row of one or two texts."""
        key = sides, request.add_special_tokens
        if key not in self._templates:
            example = self.snapshot.backend().encode(*"a" * sides, add_special_tokens=key[1])
            self._templates[key] = Template.learn(example, sides)
        template, truncation = self._templates[key], request.truncation
        if template and truncation and truncation.max_length <= template.special_count:
            return None
        return template

    def encode(
        self, sides: list[list[str]], request: Request, dtypes: dict[str, Any]
    ) -> Rows | None:
        """A row for each text, or pair of texts."""
        template = self.template(len(sides), request) if self._splitter else None
        if template is None:
            return None
        tokens: list[Tokens] | None = [self._split(texts, request) for texts in sides]
        if tokens and request.truncation:
            max_length, strategy, direction = request.truncation
            tokens = truncate(tokens, max_length - template.special_count, strategy, direction)
        return template.fill(tokens, request, dtypes) if tokens else None

    def encode_short(
        self, sides: list[list[str]], request: Request
    ) -> list[dict[str, list[int]]] | None:
        """What `encode` gives, as lists for each row, for a little text."""
        if self._splitter is None or (template := self.template(len(sides), request)) is None:
            return None
        rows, split = [], self._splitter.split_short
        for texts in zip(*sides, strict=True):
            tokens = [*map(split, texts)]
            cut: Any = None if None in tokens else tokens
            if cut and request.truncation:
                max_length, strategy, direction = request.truncation
                cut = truncate_short(cut, max_length - template.special_count, strategy, direction)
            if cut is None:
                return None
            rows.append(template.fill_short(cut, request.outputs))
        if padding := request.padding:
            width, fills = (
                padding.width(max(len(row["input_ids"]) for row in rows)),
                padding.fills(),
            )
            for row in rows:
                for name, values in row.items():
                    at = 0 if padding.direction == "left" else len(values)
                    values[at:at] = [fills.get(name, 0)] * (width - len(values))
        return rows

    def remember(self, tokenizer: Any, options: dict[str, Any], request: Request) -> None:
        """Remember a call that `encode_short` has answered for one text."""
        template = self.template(1, request)
        if template and self._splitter and len(self.snapshot.added_tokens) <= _FEW_ADDED_TOKENS:
            parts = self.snapshot, self._splitter, dict(self._annotators)
            self.last_call = Shortcut(tokenizer, options, request, template, parts)

    def _split(self, texts: list[str], request: Request) -> Tokens:
        return Tokens.concatenate(
            [self._split_block(texts[rows], request) for rows in blocks([texts])]
        )

    def _split_block(self, texts: list[str], request: Request) -> Tokens:
        assert self._splitter
        tokens, doubtful = self._splitter.split(texts)
        if not doubtful:
            return tokens
        texts = [texts[row] for row in doubtful]
        backend = self.snapshot.backend(request.split_special_tokens)
        encodings = backend.encode_batch(texts, add_special_tokens=False)
        extra = {
            name: annotator.annotate([*zip(texts)], encodings, range(len(texts)))
            for name, annotator in self._annotators.items()
        }
        right = Tokens.from_lists([encoding.ids for encoding in encodings], extra)
        return tokens.replace(np.array(doubtful), right)


class EngineCache:
    """Holds a tokenizer's engine while its backend stays the same. A copy starts empty."""

    def __init__(self) -> None:
        self.engine: Engine | None = None

    def __reduce__(self) -> tuple[type["EngineCache"], tuple[()]]:
        return EngineCache, ()

    def get(
        self, backend: Any, lock: ForkSafeLock, chars: int, build: Callable[[Snapshot], Engine]
    ) -> Engine | None:
        """The engine, unless the backend is too odd, or would encode `chars` characters sooner."""
        if engine := self.engine:
            if len(engine.snapshot.added_tokens) > _FEW_ADDED_TOKENS + chars:
                return None
            if engine.snapshot.is_current(backend):
                return engine
        try:
            snapshot = Snapshot(backend, lock)
        except ValueError:
            self.engine = None
        else:
            self.engine = build(snapshot)
        return self.engine


def blocks(sides: list[list[str]]) -> Iterator[slice]:
    """Runs of rows with about `_BLOCK_CHARS` characters. No text is cut.

    >>> [*blocks([["a" * 100_000] * 2])]
    [slice(0, 1, None), slice(1, 2, None)]
    """
    total = sum(sum(map(len, texts), len(texts)) for texts in sides)
    if total > _BLOCK_CHARS:
        ends = np.cumsum(np.sum([lengths_of(texts) + 1 for texts in sides], axis=0))
        marks = np.linspace(0, total, -(-total // _BLOCK_CHARS) + 1)
        cuts = ends.searchsorted(marks, "right").tolist()
        yield from (slice(start, end) for start, end in pairwise(cuts) if end > start)
    elif total:
        yield slice(None)
