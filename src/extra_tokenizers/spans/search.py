"""The likeliest sequence of tags that is legal, by a Viterbi search.

Taking each word's best tag alone lets one weak tag break an entity into fragments. A sequence is
legal if `encode_entities` could have written it. With only B and I tags it may also be IOB1, in
which an entity starts with I, and B only parts two neighbours of one type. With only I and E tags
it may likewise be IOE1, in which E only ends an entity that such a neighbour follows.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from extra_tokenizers.spans import tags
from extra_tokenizers.spans.tags import OUTSIDE, Scheme
from extra_tokenizers.utils.ragged import Array

_LOWEST_LOGIT = -1e9
"""Stands for minus infinity, so that some legal sequence always has a finite score."""


class _State(NamedTuple):
    """A word's tag, together with the part that it plays in its entity."""

    tag_id: int
    label: str | None
    """The entity's type, or None outside."""
    opens: bool
    """Whether it may follow a finished entity or O, and so may start a text."""
    closes: bool
    """Whether the entity may end with it."""
    extends: bool = False
    """Whether it may follow a state of its own type that `is_extensible`."""
    is_extensible: bool = False


class _Grammar:
    """Which states may follow which. Each table holds 0 for yes, and minus infinity for no."""

    def __init__(self, states: list[_State]) -> None:
        self.tag_ids = np.array([state.tag_id for state in states])
        self.start = np.where([state.opens for state in states], 0, -np.inf)
        self.end = np.where([state.closes for state in states], 0, -np.inf)
        allowed = [[_may_follow(previous, state) for previous in states] for state in states]
        self.steps = np.where(allowed, 0, -np.inf)
        """By state, and then by the state before it."""

    def best(self, logits: Array) -> tuple[float, list[int]]:
        """The highest sum of logits that a legal sequence has, and that sequence's tag ids."""
        by_state = logits[:, self.tag_ids]
        state_numbers = np.arange(len(self.tag_ids))
        came_from = np.zeros(by_state.shape, np.int32)
        sums = self.start + by_state[0]
        for word in range(1, len(by_state)):
            candidates = self.steps + sums
            previous = candidates.argmax(axis=1)
            came_from[word] = previous
            sums = candidates[state_numbers, previous] + by_state[word]

        sums = sums + self.end
        path = [int(sums.argmax())]
        for word in range(len(by_state) - 1, 0, -1):
            path.append(came_from.item(word, path[-1]))
        return float(sums.max()), self.tag_ids[path[::-1]].tolist()


def _may_follow(previous: _State, state: _State) -> bool:
    if previous.closes and state.opens:
        return True
    return previous.is_extensible and state.extends and previous.label == state.label


class TagSearch:
    """Finds the best legal tags under one scheme."""

    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme
        positions = {position for position, _ in scheme.tags}
        self._may_be_iob1 = positions == {OUTSIDE, "B", "I"}
        self._may_be_ioe1 = positions == {OUTSIDE, "I", "E"}
        self._grammars: list[_Grammar] = []  # Made on first use, as most texts need no search.

    def best_ids(self, logits: Array, breaks: list[int]) -> list[int]:
        """A tag id for each word. No entity reaches across a word whose index is in `breaks`.

        The middle word's best tag is O, but the entity is likelier whole than in two pieces:

        >>> search = TagSearch(Scheme(["O", "B-LOC", "I-LOC"]))
        >>> search.best_ids(np.array([[0, 9, 0], [2, 0, 1], [0, 0, 9]]), [])
        [1, 2, 2]
        """
        greedy: list[int] = logits.argmax(axis=-1).tolist()
        if self._is_legal(greedy, set(breaks)):
            return greedy
        if not self._grammars:
            self._grammars = [_Grammar(states) for states in self._readings()]
        logits = np.maximum(logits.astype(float), _LOWEST_LOGIT)
        paragraphs = [logits[start:end] for start, end in pairwise([0, *breaks, len(logits)])]
        best_sum = -np.inf
        best_ids = greedy
        for grammar in self._grammars:  # One reading holds for the whole text.
            results = [grammar.best(paragraph) for paragraph in paragraphs]
            total = sum(paragraph_sum for paragraph_sum, _ in results)
            if total > best_sum:
                best_sum = total
                best_ids = [tag_id for _, ids in results for tag_id in ids]
        return best_ids

    def _is_legal(self, ids: list[int], breaks: set[int]) -> bool:
        """Whether writing out the entities that these ids mark gives the same ids again."""
        scheme = self._scheme
        spans = tags.to_spans([scheme.tags[tag_id] for tag_id in ids], breaks)
        if all(ids[start:end] == scheme.ids(label, end - start) for start, end, label in spans):
            return True
        if not (self._may_be_iob1 or self._may_be_ioe1):
            return False
        # The words at which an entity directly follows one of its type.
        joints = {
            span.start
            for before, span in pairwise(spans)
            if (before.end, before.label) == (span.start, span.label) and span.start not in breaks
        }
        return all(
            (scheme.tags[ids[start]][0] != "B" or start in joints)
            and (scheme.tags[ids[end - 1]][0] != "E" or end in joints)
            for start, end, _ in spans
        )

    def _readings(self) -> list[list[_State]]:
        """The states of the scheme as it is written, and then of IOB1 or IOE1 if it may be that."""
        scheme = self._scheme
        outside = _State(scheme.outside, None, opens=True, closes=True)
        as_written = [outside]
        for label, (alone, first, middle, last) in scheme.roles.items():
            if alone is not None:
                as_written.append(_State(alone, label, opens=True, closes=True))
            if first is not None:
                as_written.append(_State(first, label, True, False, is_extensible=True))
            if middle is not None:
                as_written.append(_State(middle, label, False, False, True, is_extensible=True))
            if last is not None:
                as_written.append(_State(last, label, False, True, extends=True))
        if not (self._may_be_iob1 or self._may_be_ioe1):
            return [as_written]
        sparing = [outside]
        for tag_id, (position, label) in enumerate(scheme.tags):
            if position != OUTSIDE:
                opens = position != "B"
                closes = position != "E"
                sparing.append(
                    _State(tag_id, label, opens, closes, extends=True, is_extensible=True)
                )
        return [as_written, sparing]
