"""From raw text to labels, entities or answers in one call: encode, run the model, decode."""

import sys
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

from transformers import PreTrainedTokenizerBase

from extra_tokenizers.encoding.rows import OFFSETS, Rows
from extra_tokenizers.runtime.interface import Runtime
from extra_tokenizers.runtime.models import Model, runtime_of
from extra_tokenizers.spans import (
    answers,
    classifying,
    entities,
    entity_decoding,
    heads,
    reading_rows,
)
from extra_tokenizers.spans.answers import Answer
from extra_tokenizers.spans.classifying import Label, TopK
from extra_tokenizers.spans.entities import Entity
from extra_tokenizers.spans.logits import SPECIAL, Window
from extra_tokenizers.spans.mapping import EncodeWindows
from extra_tokenizers.spans.reading_rows import Columns
from extra_tokenizers.spans.running import ReadOutputs, Result, Runner
from extra_tokenizers.spans.windows import LONGEST_DEFAULT, Windower
from extra_tokenizers.utils.aliases import Row
from extra_tokenizers.utils.ragged import Array, boundaries
from extra_tokenizers.validation.options import check_positive


def predict_labels(
    data: str | Row | Iterable[Any],
    model: Model,
    tokenizer: PreTrainedTokenizerBase,
    *,
    text: str = "text",
    text_pair: str | None = None,
    top_k: TopK = "best",
    max_length: int | None = None,
    truncation: bool | str = True,
    batch_size: int = 16,
    **readings: str,
) -> Label | list[Label] | list[Label | list[Label]]:
    """Classify texts or pairs, with the scores that the text-classification pipeline gives.

    One text or row gives one result, such as `{"label": "positive", "score": 0.98}`. A list, a
    dataset or the batch that `map` passes gives a result for each row. In a list, a pair may be a
    tuple of two texts.

    Args:
        model: A model for sequence classification, or an `ExportedModel`. Its `problem_type`
            says whether the scores are a softmax, a sigmoid for each label, or a regression's.
        tokenizer: Its fast tokenizer.
        text: The column of texts, or of lists of words.
        text_pair: The column of second texts. The default is `"text_pair"`, if the rows have it.
        top_k: With a number, a result is a list of that many labels, the best first. With None,
            the list has every label.
        max_length: A longer text is cut, with one warning. The default is the model's limit.
        truncation: How to cut, as in the tokenizer's call. With False, a long text is an error.
        batch_size: How many texts the model takes at once.
        **readings: Columns of your own values for the tokenizer's extra outputs, as in
            `pinyin="readings"`.
    """
    runtime = runtime_of(model)
    heads.check_is_classifier(runtime)
    decoder = classifying.Decoder(runtime, top_k)
    if max_length is not None:
        check_positive("max_length", max_length)
    # A decoder finds a text's last token by the padding id, and takes no batch if it has none.
    if getattr(runtime.config, "pad_token_id", None) is None:
        batch_size = min(batch_size, 1)
    windower = _windower(runtime, tokenizer, max_length, 0, readings, longest_default=sys.maxsize)
    runner = Runner(runtime, windower, batch_size)

    if not isinstance(text_pair, str | None):
        raise TypeError("text_pair names a column. For two lists, pass list(zip(firsts, seconds)).")
    pair_column = text_pair or "text_pair"
    required = [*windower.readings.values(), *([text_pair] if text_pair else []), text]
    optional = [] if text_pair else [pair_column]
    given = reading_rows.as_rows(data, required, optional)
    rows = reading_rows.with_pairs_as_rows(given.rows, text, pair_column)
    chunks = reading_rows.in_chunks(rows, runner.chunk_size, required, optional)
    encoder = classifying.Encoder(windower, text, pair_column, truncation)

    def decode(_chunk: Columns, _rows: Rows, logits: list[Array]) -> list[Label | list[Label]]:
        return [decoder.decode(row) for row in logits]

    results = runner.run(
        encoder.split_by_kind(chunks), given.total, encoder.encode, heads.label_logits, decode
    )
    encoder.warn_if_cut(stacklevel=2)
    return results[0] if given.is_single else results


def predict_entities(
    data: str | Row | Iterable[Any],
    model: Model,
    tokenizer: PreTrainedTokenizerBase,
    *,
    text: str = "text",
    max_length: int | None = None,
    stride: int | None = None,
    batch_size: int = 16,
    **readings: str,
) -> list[Entity] | list[list[Entity]]:
    """Find the entities in texts of any length, with a token classifier.

    One text or row gives one list of entities. A list, a dataset or the batch that `map` passes
    gives a list for each row.

    Args:
        model: A model for token classification, or an `ExportedModel`. Its `id2label` names the
            tags. One with a CRF must return its decoded tag ids.
        tokenizer: Its fast tokenizer.
        text: The column of texts, or of lists of words.
        max_length: This and `stride` cut a long text into windows, as in `encode_entities`.
        batch_size: How many windows the model takes at once.
        **readings: As in `predict_labels`.
    """
    runtime = runtime_of(model)
    decoder = _entity_decoder(*runtime.id2label.items())
    windower = _windower(runtime, tokenizer, max_length, stride, readings)
    runner = Runner(runtime, windower, batch_size)
    encode = partial(entities.encode_batch, windower, text, None)
    read = partial(heads.tags, decoder.label_count)
    return _predict_spans(data, [text], runner, encode, read, decoder.decode_text)


def predict_answers(
    data: str | Row | Iterable[Any],
    model: Model,
    tokenizer: PreTrainedTokenizerBase,
    *,
    question: str = "question",
    context: str = "context",
    max_length: int | None = None,
    stride: int | None = None,
    max_answer_length: int = 128,
    allow_no_answer: bool = False,
    top_k: int | None = None,
    batch_size: int = 16,
    **readings: str,
) -> Answer | list[Answer] | list[list[Answer]]:
    """Find the answer to a question in a context of any length.

    One row gives one result. A list or a dataset gives a list of them.

    Args:
        model: A model for extractive question answering, or an `ExportedModel`.
        tokenizer: Its fast tokenizer.
        max_length: This, `stride` and the columns' names are as in `encode_questions`.
        top_k: This, `max_answer_length` and `allow_no_answer` are as in `decode_answers`.
        batch_size: How many windows the model takes at once.
        **readings: As in `predict_labels`. `pinyin_pair` and the like are for the second text.
    """
    decoder = answers.Decoder(max_answer_length, allow_no_answer, top_k)
    runtime = runtime_of(model)
    windower = _windower(runtime, tokenizer, max_length, stride, readings)
    runner = Runner(runtime, windower, batch_size)
    encode = partial(answers.encode_batch, windower, question, context, None)
    columns = [question, context]
    return _predict_spans(data, columns, runner, encode, heads.positions, decoder.decode_text)


@lru_cache(maxsize=16)
def _entity_decoder(*id2label: tuple[int, str]) -> entity_decoding.Decoder:
    return entity_decoding.Decoder(dict(id2label))


def _windower(
    runtime: Runtime,
    tokenizer: PreTrainedTokenizerBase,
    max_length: int | None,
    stride: int | None,
    options: dict[str, Any],
    longest_default: int = LONGEST_DEFAULT,
) -> Windower:
    """Check the options that are meant for the tokenizer, and fit the length to the model."""
    if max_length is None and hasattr(tokenizer, "model_max_length"):
        max_length = min(runtime.max_tokens(tokenizer), longest_default)
    runtime.check_options(options)
    windower = Windower.pop_from_options(tokenizer, max_length, stride, options)
    if options:
        raise TypeError(f"With a {type(tokenizer).__name__} there is no option {min(options)!r}.")
    return windower


def _predict_spans(
    data: object,
    text_columns: list[str],
    runner: Runner,
    encode: EncodeWindows,
    read: ReadOutputs,
    decode_text: Callable[[Any, list[Window]], Result],
) -> Result | list[Result]:
    """Return one result, or one for each row. The spans lie in the last of the `text_columns`."""
    columns = [*runner.windower.readings.values(), *text_columns]
    given = reading_rows.as_rows(data, columns)
    chunks = reading_rows.in_chunks(given.rows, runner.chunk_size, columns)

    def encode_windows(chunk: Columns, first_row: int) -> Rows:
        return encode(chunk, first_row).windows

    def decode(chunk: Columns, windows: Rows, logits: list[Array]) -> list[Result]:
        return list(map(decode_text, chunk[columns[-1]], _by_text(windows, logits)))

    results = runner.run(chunks, given.total, encode_windows, read, decode)
    return results[0] if given.is_single else results


def _by_text(rows: Rows, logits: list[Array]) -> list[list[Window]]:
    """Return each text's windows, with their logits."""
    assert rows.examples is not None
    offsets = rows.columns[OFFSETS]
    is_special = rows.columns[SPECIAL] != 0
    windows: list[list[Window]] = [[] for _ in range(rows.examples[-1] + 1)]
    for number, (start, end) in enumerate(pairwise(boundaries(rows.lengths).tolist())):
        window = Window(offsets[start:end], is_special[start:end], logits[number])
        windows[rows.examples[number]].append(window)
    return windows
