"""A trie of phrases that is walked from every position of a text at once."""

import numpy as np

from extra_tokenizers.pinyin.lexicon import CODE_POINTS
from extra_tokenizers.ragged import Array, boundaries

NEVER = 0xD800
"""A surrogate, which no valid text has: a phrase that holds it never matches."""

_CODE_BITS = 21
_CODE_MASK = (1 << _CODE_BITS) - 1
_FILTER_SIZE = 1 << 19
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class Trie:
    """Phrases, given as their code points end to end and their lengths.

    Node 0 is the root. Every other node is a prefix of some phrase. These arrays go by node:

    - `edges`: `parent << 21 | code`, the step that leads to it.
    - `depth`: the prefix's length.
    - `phrase`: the node of the longest whole phrase that the prefix starts with, or 0.
    - `offset`: for a whole phrase, where it starts in `codes`.

    `roots` gives the node of each first character, by code point.
    """

    def __init__(self, codes: Array, lengths: Array) -> None:
        starts = boundaries(lengths)[:-1]
        reached = np.zeros(len(lengths), np.int64)
        levels = [np.full(1, -1, np.int64)]
        for depth in range(lengths.max(initial=0)):
            longer = np.flatnonzero(lengths > depth)
            steps = reached[longer] << _CODE_BITS | codes[starts[longer] + depth]
            level, inverse = np.unique(steps, return_inverse=True)
            reached[longer] = inverse + sum(map(len, levels))
            levels.append(level)

        self.edges = np.concatenate(levels)
        self.depth = np.repeat(np.arange(len(levels)), [len(level) for level in levels])
        self.offset = np.zeros(len(self.edges), np.intp)
        self.offset[reached] = starts
        self.phrase = np.zeros(len(self.edges), np.intp)
        self.phrase[reached] = reached
        parents = self.edges >> _CODE_BITS
        for depth in range(2, len(levels)):
            partial = np.flatnonzero((self.depth == depth) & (self.phrase == 0))
            self.phrase[partial] = self.phrase[parents[partial]]

        self._branches = np.zeros(len(self.edges), bool)
        self._branches[parents[self.depth > 1]] = True
        first = np.flatnonzero(self.depth == 1)
        self.roots = np.zeros(CODE_POINTS, np.int32)
        self.roots[self.edges[first]] = first
        # Most positions start no phrase. A filter that fits in the processor's cache says which.
        second = np.flatnonzero(self.depth == 2)
        self._may_start = np.zeros(_FILTER_SIZE, bool)
        self._may_start[
            _pair_hash(self.edges[parents[second]], self.edges[second] & _CODE_MASK)
        ] = True
        self._fill_slots(np.flatnonzero(self.depth > 1))

    def walk(self, codes: Array) -> tuple[Array, Array]:
        """Where a prefix of two or more characters starts, and the node of the longest one there.

        The last code must be in no phrase, so that no walk runs off the end.
        """
        starts = np.flatnonzero(self._may_start.take(_pair_hash(codes[:-1], codes[1:])))
        deepest = np.zeros(len(starts), np.intp)
        active, parents, depth = np.arange(len(starts)), self.roots.take(codes.take(starts)), 1
        while active.size:
            steps = parents.astype(np.int64) << _CODE_BITS | codes.take(starts.take(active) + depth)
            nodes = self._children(steps)
            hits = np.flatnonzero(nodes != 0)
            deepest[active.take(hits)] = nodes.take(hits)
            going = np.flatnonzero(self._branches.take(nodes))
            active, parents, depth = active.take(going), nodes.take(going), depth + 1
        found = np.flatnonzero(deepest != 0)
        return starts.take(found), deepest.take(found)

    def prefixes(self) -> dict[str, int]:
        """The node of each prefix."""
        names = [""]
        for edge in self.edges[1:].tolist():
            names.append(names[edge >> _CODE_BITS] + chr(edge & _CODE_MASK))
        return {name: node for node, name in enumerate(names)}

    def _fill_slots(self, nodes: Array) -> None:
        """Put the nodes in a hash table with linear probing, at most a quarter full."""
        bits = (4 * len(self.edges)).bit_length()
        self._shift = np.uint64(64 - bits)
        # The spare slots at the end let a probe run on without wrapping around.
        self._slots = np.zeros((1 << bits) + len(self.edges), np.int32)
        slots = self._hash(self.edges[nodes])
        while nodes.size:
            free = self._slots[slots] == 0
            self._slots[slots[free]] = nodes[free]
            waiting = self._slots[slots] != nodes
            nodes, slots = nodes[waiting], slots[waiting] + 1

    def _hash(self, edges: Array) -> Array:
        hashes = edges.view(np.uint64) * _GOLDEN_RATIO
        hashes >>= self._shift
        return hashes.view(np.int64)

    def _children(self, edges: Array) -> Array:
        """The node that each edge leads to, or 0."""
        slots = self._hash(edges)
        nodes: Array = self._slots.take(slots)
        clashes = np.flatnonzero((nodes != 0) & (self.edges.take(nodes) != edges))
        probes = 0
        while clashes.size:
            probes += 1
            nodes[clashes] = tried = self._slots.take(slots.take(clashes) + probes)
            clashes = clashes[(tried != 0) & (self.edges.take(tried) != edges.take(clashes))]
        return nodes


def _pair_hash(first: Array, second: Array) -> Array:
    hashes = first * 40503
    hashes += second
    hashes &= _FILTER_SIZE - 1
    return hashes
