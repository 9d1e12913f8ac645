"""Checking options. transformers would silently accept a misspelled one as a setting."""

import difflib
import inspect
import warnings
from collections.abc import Collection, Iterable, Mapping
from typing import Any

AUTO_ARGUMENTS = ("trust_remote_code", "config", "use_fast", "code_revision")
"""These steer the Auto classes, which hand them on."""
_OF_A_BATCH = ("padding", "pad_to_multiple_of", "padding_side", "return_tensors")
# What transformers acts on, though it is neither a parameter nor an attribute.
_ACTED_ON = {
    "additional_special_tokens",
    "auto_map",
    "extra_tokenizers",
    "is_local",
    "max_len",
    "merges_file",
    "model_specific_special_tokens",
    "post_processor",
    "processor_class",
    "proxies",
    "task",
    "tokenizer_class",
    "tokenizer_file",
    "tokenizer_object",
    "tokenizer_padding",
    "tokenizer_truncation",
    "tokenizer_type",
    "vocab_file",
}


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


def warn_of_unused(tokenizer: object, given: Mapping[str, Any], options: Collection[str]) -> None:
    """Warn of the caller's options that have no effect. transformers would just store them."""
    known = {*_ACTED_ON, *options}
    for cls in type(tokenizer).__mro__:
        known.update(inspect.signature(cls.__init__).parameters)  # type: ignore[misc]
    unused = [
        repr(name)
        for name, value in given.items()
        if not (name in known or name.startswith("_") or value is None or hasattr(tokenizer, name))
    ]
    if unused:
        warnings.warn(
            f"{type(tokenizer).__name__} has no option {', '.join(unused)}, so that has no effect.",
            stacklevel=4,
        )


def check_not_in_call(given: Collection[str], options: Collection[str]) -> None:
    """Refuse, among a call's arguments, an option that is fixed when a tokenizer is made."""
    for name in (*filter(options.__contains__, given), *near_misses(given, options).values()):
        raise TypeError(
            f"{name!r} is an option of the tokenizer, not of a call. Pass it to from_pretrained."
        )


def check_no_padding(given: Collection[str]) -> None:
    """Refuse an option for padding or tensors where columns are encoded."""
    for name in filter(given.__contains__, _OF_A_BATCH):
        raise TypeError(
            f"Encoded columns are never padded, so {name!r} is no option here. Padding is the "
            "collator's job: pass it to DataCollatorWithExtraFields, or to tokenizer.pad."
        )


def check_positive(name: str, value: object) -> int:
    """Return an option that counts something."""
    if type(value) is not int or value < 1:
        raise ValueError(f"{name} must be a positive integer, not {value!r}.")
    return value


def check_switch(name: str, value: object) -> bool:
    """Return an option that is on or off. The text `"false"` would count as on."""
    if value not in (True, False, None):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
