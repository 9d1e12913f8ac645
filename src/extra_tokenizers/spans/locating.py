"""The one rule for moving an entity or an answer to the text that its annotation quotes."""

from collections.abc import Callable

from extra_tokenizers.pinyin.han import is_han


def locate(
    text: str, quoted: str, given: int, cuts_token: Callable[[int], bool] = lambda at: False
) -> int | None:
    """Where `quoted` starts in `text`, or None if it occurs nowhere.

    A `given` start that is right is kept. Otherwise the nearest occurrence is taken, among those
    that cut the fewest tokens and words.

    >>> [locate("12点开门，2点关门", "2点", given) for given in (1, 0, -1)]
    [1, 6, 6]
    """
    if given >= 0 and text.startswith(quoted, given):
        return given
    starts = []
    at = -1
    while (at := text.find(quoted, at + 1)) >= 0:
        starts.append(at)

    def cost(start: int) -> tuple[int, int]:
        edges = start, start + len(quoted)
        cuts = any(map(cuts_token, edges)) + any(_cuts_word(text, edge) for edge in edges)
        return cuts, abs(start - given)

    return min(starts, key=cost, default=None)


def _cuts_word(text: str, at: int) -> bool:
    """Whether a position lies between two letters or digits. A Han character is a word."""
    pair = text[at - 1 : at + 1] if at else ""
    return len(pair) == 2 and pair.isalnum() and not any(map(is_han, pair))
