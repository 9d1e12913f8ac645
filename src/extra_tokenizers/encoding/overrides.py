"""Values that a caller gives for an extra output, such as readings, to replace the defaults."""

from collections.abc import Mapping
from typing import Any

from extra_tokenizers.encoding.token_output import TokenOutput
from extra_tokenizers.utils.batch import Batch
from extra_tokenizers.utils.containers import as_list

_SUFFIXES = ("", "_pair")


def option_names(extra: Mapping[str, TokenOutput]) -> set[str]:
    """The options of a call that give such values, for first texts and for second ones."""
    options = filter(None, (output.option for output in extra.values()))
    return {option + suffix for option in options for suffix in _SUFFIXES}


def pop_into_batch(options: dict[str, Any], batch: Batch, extra: Mapping[str, TokenOutput]) -> None:
    """Move the given values from `options` into `batch.overrides`, as entry numbers."""
    for name, output in extra.items():
        if output.option is None:
            continue
        if options.pop(name, None) is not None:
            raise TypeError(
                f"{name} is an output, not an option. To choose what it holds, pass "
                f"{output.option}= with an entry for each character."
            )
        for side, suffix in enumerate(_SUFFIXES):
            option = output.option + suffix
            values = options.pop(option, None)
            if values is not None:
                batch.overrides[name, side] = _parse(values, option, batch, side, output)


def _parse(
    values: object, option: str, batch: Batch, side: int, output: TokenOutput
) -> list[list[int]]:
    if side and batch.seconds is None:
        raise ValueError(f"{option} is given, but there are no second texts.")
    rows = [values] if batch.single else as_list(values)
    texts = batch.texts(side)
    if rows is None or len(rows) != len(texts):
        found = f"a {type(values).__name__}" if rows is None else len(rows)
        raise ValueError(
            f"{option} needs one item for each of the {len(texts)} texts, but got {found}."
        )
    numbers = []
    for row_number, (row, text) in enumerate(zip(rows, texts, strict=True), batch.first_row):
        if not isinstance(text, str):  # Words, or None where an example has no second text.
            text = "".join(text or [])
        numbers.append(output.parse(row, text, f"{option}, row {row_number}"))
    return numbers
