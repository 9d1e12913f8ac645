"""Catching a slip in our options, which transformers would silently accept as a setting."""

import difflib
from collections.abc import Collection, Iterable
from typing import Any


def near_misses(given: Iterable[str], options: Collection[str]) -> dict[str, str]:
    """The option that each misspelled name probably means.

    >>> near_misses(["phrase", "phrases", "padding_side"], ["phrases", "readings"])
    {'phrase': 'phrases'}
    """
    close = {
        name: difflib.get_close_matches(name.lower(), options, n=1, cutoff=0.75)
        for name in given
        if name not in options
    }
    return {name: matches[0] for name, matches in close.items() if matches}


def check_spelling(given: Iterable[str], options: Collection[str]) -> None:
    """Refuse a near miss of one of the options."""
    for name, meant in near_misses(given, options).items():
        raise TypeError(f"There is no option {name!r}. Did you mean {meant!r}?")


def check_not_in_call(given: Collection[str], options: Collection[str]) -> None:
    """Refuse, among a call's arguments, an option that is fixed when a tokenizer is made."""
    for name in (*filter(options.__contains__, given), *near_misses(given, options).values()):
        raise TypeError(
            f"{name!r} is an option of the tokenizer, not of a call. Pass it to from_pretrained."
        )


def check_switch(name: str, value: Any) -> bool:
    """Return an option that is on or off. The text `"false"` would count as on."""
    if value not in (True, False, None):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
