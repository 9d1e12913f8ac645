"""The options of a call that concern extra outputs: switches, and the caller's own values."""

from collections.abc import Mapping

from extra_tokenizers.encoding.prepared_output import PreparedOutput
from extra_tokenizers.utils.aliases import Options
from extra_tokenizers.utils.batch import Batch, Given
from extra_tokenizers.utils.containers import as_list
from extra_tokenizers.validation.options import check_switch

_SUFFIXES = ("", "_pair")


def option_names(extra: Mapping[str, PreparedOutput]) -> set[str]:
    """Return the options that give values, for first texts and for second ones."""
    return {output.option + suffix for output in extra.values() for suffix in _SUFFIXES}


def pop_wanted(
    options: Options, batch: Batch, extra: Mapping[str, PreparedOutput]
) -> tuple[str, ...]:
    """Return the names of the outputs that a call wants, and move its values into the batch."""
    wanted = []
    for name, output in extra.items():
        if name != output.option and options.pop(name, None) is not None:
            raise TypeError(
                f"{name} is an output, not an option. To choose what it holds, pass "
                f"{output.option}= with an entry for each character."
            )
        by_side = [options.pop(output.option + suffix, None) for suffix in _SUFFIXES]
        switch = options.pop(f"return_{name}", None)
        if switch is not None and not check_switch(f"return_{name}", switch):
            continue
        wanted.append(name)
        for side, values in enumerate(by_side):
            option = output.option + _SUFFIXES[side]
            if values is not None:
                batch.overrides[name, side] = _parse(values, option, batch, side, output)
            elif output.must_be_given and side < batch.side_count:
                raise TypeError(
                    f"The output {name!r} has no table and no function, so it needs {option}= with "
                    f"your values. To leave it out, pass return_{name}=False to the call, or use "
                    "encode. apply_chat_template takes that option inside tokenizer_kwargs."
                )
    return tuple(wanted)


def _parse(values: object, option: str, batch: Batch, side: int, output: PreparedOutput) -> Given:
    if side and batch.seconds is None:
        raise ValueError(f"{option} is given, but there are no second texts.")
    rows = [values] if batch.single else as_list(values)
    texts = batch.texts_or_blanks(side)
    if rows is None or len(rows) != len(texts):
        found = f"a {type(values).__name__}" if rows is None else len(rows)
        raise ValueError(
            f"{option} needs one item for each of the {len(texts)} texts, but got {found}."
        )
    return output.parse(rows, texts, option, batch.first_row)
