"""Checking options. transformers would silently accept a misspelled one as a setting."""

import difflib
import inspect
import warnings
from collections.abc import Collection, Iterable, Mapping

AUTO_ARGUMENTS = ("trust_remote_code", "config", "use_fast", "code_revision")
"""These steer the Auto classes, which hand them on."""
_OF_A_BATCH = ("padding", "pad_to_multiple_of", "padding_side", "return_tensors")
# What transformers acts on, though it is neither a parameter nor an attribute.
_ACTED_ON = {
    "additional_special_tokens",
    "auto_map",
    "fix_mistral_regex",
    "gguf_file",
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


def check_given(tokenizer: object, given: Mapping[str, object], options: Collection[str]) -> None:
    """Refuse a misspelled option, and warn of any other that the new tokenizer has not used.

    An option counts as used if some `__init__` names it, or if it has become an attribute.
    """
    known = {*_ACTED_ON, *options}
    for cls in type(tokenizer).__mro__:
        known.update(inspect.signature(cls.__init__).parameters)  # type: ignore[misc]
    unused = [
        name
        for name, value in given.items()
        if not (name in known or name.startswith("_") or value is None or hasattr(tokenizer, name))
    ]
    _check_spelling(unused, options)
    if unused:
        warnings.warn(
            f"{type(tokenizer).__name__} has no option {', '.join(map(repr, unused))}, so that has "
            "no effect.",
            stacklevel=5,
        )


def check_call(given: Collection[str], of_tokenizer: Collection[str], of_call: set[str]) -> None:
    """Check the arguments of a call that nothing has used. transformers would ignore them."""
    _check_spelling(given, of_call)
    misspelled = near_misses(given, of_tokenizer).values()
    for name in (*filter(of_tokenizer.__contains__, given), *misspelled):
        raise TypeError(
            f"{name!r} is an option of the tokenizer, not of a call. Pass it to from_pretrained."
        )


def _check_spelling(given: Iterable[str], options: Collection[str]) -> None:
    for name, meant in near_misses(given, options).items():
        raise TypeError(f"There is no option {name!r}. Did you mean {meant!r}?")


def check_survive_json(settings: Mapping[str, object]) -> None:
    """Refuse an option that would come back from `tokenizer_config.json` as something else."""
    for name, value in settings.items():
        if name != "added_tokens_decoder" and not _survives_json(value):  # transformers' own.
            raise TypeError(
                f"The option {name!r} cannot be saved, since JSON has no sets, and only strings as "
                "keys. Pass it on to __init__ as a list, or with its keys as strings."
            )


def _survives_json(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _survives_json(value[key]) for key in value)
    if isinstance(value, list | tuple):
        return all(map(_survives_json, value))
    return not isinstance(value, set | frozenset)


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
