"""The fields that a feature extractor pads itself, or a tokenizer with rules of its own."""

from functools import partial

from transformers.utils.generic import to_py_obj

from extra_tokenizers import compat
from extra_tokenizers.collators import arrays, names
from extra_tokenizers.collators.widths import Options
from extra_tokenizers.utils.ragged import Array, as_rows, lengths_of


def padded_by_tokenizer(options: Options) -> dict[str, Array]:
    """Those fields, padded. LUKE's tokenizer, for one, pads its entities."""
    table = options.table
    multiple = options.multiple
    main = table.main
    if main is None:
        return {}
    if table.is_text and (main.outer or not options.pads):
        return {}
    pad = partial(table.tokenizer.pad, padding=options.strategy)
    if not table.is_text:
        own = {n: c.values for n, c in table.columns.items() if n in (main.name, "attention_mask")}
        return dict(
            pad(
                own, max_length=options.max_length, pad_to_multiple_of=multiple, return_tensors="np"
            )
        )
    if not compat.pads_by_own_rules(table.tokenizer):
        return {}
    declared = table.declared_names()
    given = {
        name: to_py_obj(column.values)
        for name, column in table.columns.items()
        if name == main.name or name not in (*declared, *names.NEVER_PER_TOKEN)
        if column.is_numeric and not (name == "attention_mask" and column.follows_inside(main))
    }
    width = options.width(main)
    padded = pad(
        dict(given),
        max_length=width if options.static else None,
        pad_to_multiple_of=multiple if multiple and width % multiple == 0 else None,
    )
    return {
        name: as_rows(arrays.cast(arrays.concatenate(rows, 0)), lengths_of(rows))
        for name, rows in padded.items()
        if name not in declared and (name in given or name not in table.columns)
        if [*map(len, rows)] != [*map(len, given.get(name, ()))]
    }
