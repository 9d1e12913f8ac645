"""A bounded cache for short strings that recur in a corpus."""

from collections.abc import Callable, Iterable
from itertools import filterfalse

# With the dictionary's own overhead, a full cache takes 10 to 20 MB.
_CACHED_CHARS = 400_000


class WordCache:
    """Remembers the encoded form of words. It starts afresh when it is full.

    >>> WordCache(lambda words: [word.encode() for word in words]).look_up(["a", "b", "a"])
    [b'a', b'b', b'a']
    """

    def __init__(self, encode: Callable[[list[str]], Iterable[bytes]]) -> None:
        self._encode = encode
        self._chars = 0
        self._known: dict[str, bytes] = {}

    def look_up(self, words: list[str]) -> list[bytes]:
        known = self._known
        try:
            return [*map(known.__getitem__, words)]
        except KeyError:
            new = [*dict.fromkeys(filterfalse(known.__contains__, words))]
        self._chars += sum(map(len, new))
        known.update(zip(new, self._encode(new), strict=True))
        if self._chars > _CACHED_CHARS:
            self._known = {}
            self._chars = 0
        return [*map(known.__getitem__, words)]
