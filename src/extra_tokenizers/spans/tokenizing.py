"""The one way from `spans/` into a tokenizer, be it this package's or any other fast one."""

from itertools import pairwise

from transformers import PreTrainedTokenizerBase

from extra_tokenizers.base import ExtraTokenizer
from extra_tokenizers.encoding import outputs
from extra_tokenizers.encoding.rows import WORD_AND_SEQUENCE_IDS, Rows
from extra_tokenizers.encoding.skipped import check_nothing_is_skipped
from extra_tokenizers.encoding.stock import word_and_sequence_ids
from extra_tokenizers.runtime.private_backend import with_private_backend
from extra_tokenizers.spans.scripts import count_unspaced
from extra_tokenizers.utils.aliases import NamedColumn, Options


def encode_whole(
    tokenizer: PreTrainedTokenizerBase,
    columns: list[NamedColumn],
    side: int,
    options: Options,
    first_row: int,
) -> Rows:
    """Encode named columns of texts without truncation, with offsets into the texts as given."""
    needed = ("offsets_mapping", "special_tokens_mask", "sequence_ids")
    options = options | {f"return_{name}": True for name in needed}
    rows = encode_rows(tokenizer, columns, options, first_row)
    if not options["is_split_into_words"]:
        check_nothing_is_skipped(tokenizer.backend_tokenizer, *columns[side], first_row, set())
    return rows


def encode_rows(
    tokenizer: PreTrainedTokenizerBase,
    columns: list[NamedColumn],
    options: Options,
    first_row: int,
) -> Rows:
    """Encode one named column of texts, or two that make pairs, as flat rows."""
    options = options | {"verbose": False}
    if options["is_split_into_words"] and _drops_spaces_between_words(tokenizer, options):
        for column in columns:
            _check_no_space_is_lost(column, first_row)
    if isinstance(tokenizer, ExtraTokenizer):
        return tokenizer._encode_rows(columns, options, first_row)
    return _by_stock(tokenizer, columns, options)


def _by_stock(
    tokenizer: PreTrainedTokenizerBase, columns: list[NamedColumn], options: Options
) -> Rows:
    wanted = [name for name in WORD_AND_SEQUENCE_IDS if options.pop(f"return_{name}", False)]
    count = len(columns[0][1])
    blank = [""] if options["is_split_into_words"] else ""
    # The stock tokenizer fails on an empty batch. A blank row has the same columns.
    with with_private_backend(tokenizer) as private:
        encoded = private(*(texts or [blank] for _, texts in columns), **options)
    lists = encoded.data | word_and_sequence_ids(encoded, wanted)
    return outputs.from_lists({name: rows[:count] for name, rows in lists.items()}, outputs.COMPACT)


def _drops_spaces_between_words(tokenizer: PreTrainedTokenizerBase, options: Options) -> bool:
    """Whether a word has a leading space in a text, but not alone, as on GPT-2 and RoBERTa."""
    splitter = tokenizer.backend_tokenizer.pre_tokenizer
    rewrites_words = isinstance(tokenizer, ExtraTokenizer) and tokenizer._normalizer_for(options)
    if splitter is None or rewrites_words:  # DalleBart's normalizer adds the space.
        return False
    alone = [piece for piece, _ in splitter.pre_tokenize_str("b")]
    in_text = [piece for piece, _ in splitter.pre_tokenize_str("a b")]
    return alone == ["b"] and in_text[-1:] == ["Ġb"]


def _check_no_space_is_lost(column: NamedColumn, first_row: int) -> None:
    name, texts = column
    for row, words in enumerate(texts, first_row):
        for before, after in pairwise(words):
            # Single letters may be the characters of a word, as in a list of a text's characters.
            meeting = before[-1:] + after[:1]
            if len(before + after) > 2 and meeting.isalpha() and not count_unspaced(meeting):
                raise ValueError(
                    f"{name}, row {row}: this tokenizer would encode {before!r} and {after!r} with "
                    "no space between them, which is not how its model has seen words. Load it "
                    "with add_prefix_space=True, or start each word with its space."
                )
