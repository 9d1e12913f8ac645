"""The fields that a feature extractor pads itself, or a tokenizer with rules of its own."""

from transformers.utils.generic import to_py_obj

from extra_tokenizers import compat
from extra_tokenizers.collators import arrays, names
from extra_tokenizers.collators.columns import Column
from extra_tokenizers.collators.widths import Options
from extra_tokenizers.utils.ragged import Array, as_rows, lengths_of


def padded_by_tokenizer(options: Options) -> dict[str, Array]:
    """Return the fields that the tokenizer pads itself, padded. LUKE's pads its entities."""
    table = options.table
    main = table.main
    if main is None:
        return {}
    if not table.is_text:
        return _by_feature_extractor(options, main)
    if main.outer or not options.pads or not compat.pads_by_own_rules(table.tokenizer):
        return {}
    return _by_own_rules(options, main)


def _by_feature_extractor(options: Options, main: Column) -> dict[str, Array]:
    columns = options.table.columns
    given = {
        name: columns[name].values for name in columns if name in (main.name, "attention_mask")
    }
    padded = options.table.tokenizer.pad(
        given,
        padding=options.strategy,
        max_length=options.max_length,
        pad_to_multiple_of=options.multiple,
        return_tensors="np",
    )
    return dict(padded)


def _by_own_rules(options: Options, main: Column) -> dict[str, Array]:
    """Offer the tokenizer every undeclared field, and keep those whose lengths it changes."""
    table = options.table
    declared = table.declared.names
    given = {}
    for name, column in table.columns.items():
        is_ours = name != main.name and (name in declared or name in names.NEVER_PER_TOKEN)
        is_square_mask = name == "attention_mask" and column.follows_inside(main)
        if column.is_numeric and not (is_ours or is_square_mask):
            given[name] = to_py_obj(column.values)
    width = options.width(main)
    multiple = options.multiple
    padded = table.tokenizer.pad(
        dict(given),
        padding=options.strategy,
        max_length=width if options.static else None,
        pad_to_multiple_of=multiple if multiple and width % multiple == 0 else None,
    )

    changed = {}
    for name, rows in padded.items():
        is_theirs = name not in declared and (name in given or name not in table.columns)
        if is_theirs and list(map(len, rows)) != list(map(len, given.get(name, ()))):
            changed[name] = as_rows(arrays.cast(arrays.concatenate(rows, 0)), lengths_of(rows))
    return changed
