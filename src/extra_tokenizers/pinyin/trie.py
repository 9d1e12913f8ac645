"""A trie of phrases that is walked from many positions of a text at once."""

from functools import cached_property

import numpy as np

from extra_tokenizers.pinyin.lexicon import CODE_POINTS
from extra_tokenizers.utils.ragged import Array, boundaries, where

NEVER = 0xD800
"""A surrogate, which no valid text has: a phrase that holds it never matches."""

CODE_BITS = 21
CODE_MASK = (1 << CODE_BITS) - 1
_GOLDEN_RATIO = 0x9E3779B97F4A7C15
_FEW = 12
"""So few walks are finished sooner one by one than by another round of array operations."""


class Trie:
    """Phrases, given as their code points end to end and their lengths.

    Node 0 is the root. Every other node is a prefix of some phrase. These arrays go by node:

    - `edges`: `parent << 21 | code`, the step that leads to it.
    - `depth`: the prefix's length.
    - `phrase`: the node of the longest whole phrase that the prefix starts with, or 0.
    - `offset`: for a whole phrase, where it starts in `codes`.

    `roots` gives the node of each first character, by code point. Deeper nodes are found through
    a hash table of their edges, which must not hold the nodes of depth 1: a walk from a character
    that starts no phrase has the parent 0, and would find them.
    """

    def __init__(self, codes: Array, lengths: Array) -> None:
        starts = boundaries(lengths)[:-1]
        reached = np.zeros(len(lengths), np.int64)
        levels = [np.full(1, -1, np.int64)]
        for depth in range(lengths.max(initial=0)):
            longer = np.flatnonzero(lengths > depth)
            steps = reached[longer] << CODE_BITS | codes[starts[longer] + depth]
            level, inverse = np.unique(steps, return_inverse=True)
            reached[longer] = inverse + sum(map(len, levels))
            levels.append(level)

        self.edges = np.concatenate(levels)
        self.depth = np.repeat(np.arange(len(levels)), [len(level) for level in levels])
        self.offset = np.zeros(len(self.edges), np.intp)
        self.offset[reached] = starts
        self.phrase = np.zeros(len(self.edges), np.intp)
        self.phrase[reached] = reached
        parents = self.edges >> CODE_BITS
        for depth in range(2, len(levels)):
            partial = np.flatnonzero((self.depth == depth) & (self.phrase == 0))
            self.phrase[partial] = self.phrase[parents[partial]]

        self._branches = np.zeros(len(self.edges), bool)
        self._branches[parents[self.depth > 1]] = True
        first = np.flatnonzero(self.depth == 1)
        self.roots = np.zeros(CODE_POINTS, np.int32)
        self.roots[self.edges[first]] = first
        self._fill_slots(np.flatnonzero(self.depth > 1))

    def walk(self, codes: Array, starts: Array) -> tuple[Array, Array]:
        """Those `starts` that begin a prefix of two or more characters, and the longest one's node.

        The last code must be in no phrase, so that no walk runs off the end.

        >>> from extra_tokenizers.utils.ragged import code_points
        >>> trie = Trie(code_points("银行行长们"), np.array([2, 3]))
        >>> starts, nodes = trie.walk(code_points("在银行长。"), np.arange(4))
        >>> starts.tolist(), [[*trie.prefixes][node] for node in nodes]
        ([1, 2], ['银行', '行长'])
        """
        roots = self.roots.take(codes.take(starts)).astype(np.int64)
        deepest = self._children(roots, codes[1:].take(starts))
        found = where(deepest != 0)
        starts = starts.take(found)
        deepest = deepest.take(found)

        active = where(self._branches.take(deepest))
        depth = 2
        while len(active) > _FEW:
            nodes = self._children(deepest.take(active), codes[depth:].take(starts.take(active)))
            hits = where(nodes != 0)
            active = active.take(hits)
            nodes = nodes.take(hits)
            depth = depth + 1
            deepest[active] = nodes
            active = active[self._branches.take(nodes)]
        text = codes.data
        nodes_at = deepest.data
        starts_at = starts.data
        for index in active.tolist():
            position = starts_at[index] + depth
            while node := self._child(nodes_at[index] << CODE_BITS | text[position]):
                nodes_at[index] = node
                position = position + 1
        return starts, deepest

    @cached_property
    def prefixes(self) -> dict[str, int]:
        """The node of each prefix.

        >>> Trie(np.array([97, 98]), np.array([2])).prefixes
        {'': 0, 'a': 1, 'ab': 2}
        """
        names = [""]
        for edge in self.edges[1:].tolist():
            names.append(names[edge >> CODE_BITS] + chr(edge & CODE_MASK))
        return {name: node for node, name in enumerate(names)}

    def _fill_slots(self, nodes: Array) -> None:
        """Put the nodes in a hash table with linear probing, at most a quarter full."""
        bits = (4 * len(self.edges)).bit_length()
        self._shift = 64 - bits
        # The spare slots at the end let a probe run on without wrapping around.
        self._slots = np.zeros((1 << bits) + len(self.edges), np.int32)
        slots = self._hash(self.edges[nodes])
        while nodes.size:
            free = self._slots[slots] == 0
            self._slots[slots[free]] = nodes[free]
            waiting = self._slots[slots] != nodes
            nodes = nodes[waiting]
            slots = slots[waiting] + 1

    def _hash(self, edges: Array) -> Array:
        hashes = edges.view(np.uint64) * np.uint64(_GOLDEN_RATIO)
        hashes >>= np.uint64(self._shift)
        return hashes.view(np.int64)

    def _children(self, parents: Array, codes: Array) -> Array:
        """The node that each code leads to from its parent, or 0."""
        edges = parents << CODE_BITS
        edges |= codes
        slots = self._hash(edges)
        nodes: Array = self._slots.take(slots).astype(np.int64)
        clashes = where((self.edges.take(nodes) != edges) & (nodes != 0))
        probes = 0
        while clashes.size:
            probes += 1
            nodes[clashes] = tried = self._slots[probes:].take(slots.take(clashes))
            clashes = clashes[(tried != 0) & (self.edges.take(tried) != edges.take(clashes))]
        return nodes

    def _child(self, edge: int) -> int:
        """What `_children` gives for one edge, in plain Python."""
        slot = (edge * _GOLDEN_RATIO & 0xFFFFFFFFFFFFFFFF) >> self._shift
        while (node := self._slots.item(slot)) and self.edges.item(node) != edge:
            slot += 1
        return int(node)
