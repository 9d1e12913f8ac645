"""From raw text to entities or answers in one call: encode, run the model, decode."""

from collections.abc import Callable, Iterable, Sized
from contextlib import ExitStack
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
from transformers import PreTrainedTokenizerBase
from transformers.utils import logging

from extra_tokenizers.base import outputs_of
from extra_tokenizers.collators.names import pad_id
from extra_tokenizers.encoding.rows import OFFSETS, Rows
from extra_tokenizers.runtime.interface import Runtime
from extra_tokenizers.runtime.loading import Model, runtime_of
from extra_tokenizers.spans import answers, entities, heads, reading_rows
from extra_tokenizers.spans.answers import Answer
from extra_tokenizers.spans.entities import Entity
from extra_tokenizers.spans.logits import SPECIAL, Window
from extra_tokenizers.spans.mapping import EncodeWindows
from extra_tokenizers.spans.windows import LONGEST_DEFAULT, Windower
from extra_tokenizers.utils import ragged
from extra_tokenizers.utils.aliases import Row
from extra_tokenizers.utils.ragged import Array, boundaries
from extra_tokenizers.validation.options import check_positive

_SORTED_BATCHES = 32
"""Rows are read for this many batches at a time, and their windows sorted by length."""
# The bar appears only on a terminal, and only once the job has taken a while.
_BAR = {"desc": "Predicting", "unit": "text", "unit_scale": True, "leave": False}
_BAR |= {"disable": None, "delay": 0.5}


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
    """The entities that a token classifier finds, as `decode_entities` reads them off its logits.

    One text or row gives one list of entities. A list, a dataset or the batch that `map` passes
    gives a list for each row.

    Args:
        model: Any model for token classification, or an `ExportedModel`. Its `id2label` names the
            tags. One with a CRF must return its decoded tag ids.
        tokenizer: Its fast tokenizer.
        text: The column of texts, or of lists of words.
        max_length: As in `encode_entities`, and so is `stride`.
        batch_size: How many windows the model takes at once.
        **readings: `pinyin`, the column of your own readings.
    """
    runtime = runtime_of(model)
    decoder = _entity_decoder(*runtime.config.id2label.items())
    job = _Job(runtime, tokenizer, max_length, stride, batch_size, readings)
    encode = partial(entities.encode_batch, job.windower, text, None)
    return job.run(data, [text], encode, decoder.decode_text, decoder.label_count)  # type: ignore[no-any-return]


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
    """The answer that a model finds in a context.

    One row gives one result. A list or a dataset gives a list of them.

    Args:
        model: Any model for extractive question answering, or an `ExportedModel`.
        tokenizer: Its fast tokenizer.
        max_length: As in `encode_questions`, and so are `stride` and the columns' names.
        top_k: As in `decode_answers`, and so are `max_answer_length` and `allow_no_answer`.
        batch_size: How many windows the model takes at once.
        **readings: `pinyin` and `pinyin_pair`, the columns of your own readings.
    """
    decoder = answers.Decoder(max_answer_length, allow_no_answer, top_k)
    job = _Job(runtime_of(model), tokenizer, max_length, stride, batch_size, readings)
    encode = partial(answers.encode_batch, job.windower, question, context, None)
    return job.run(data, [question, context], encode, decoder.decode_text, None)  # type: ignore[no-any-return]


@lru_cache(maxsize=16)
def _entity_decoder(*id2label: tuple[int, str]) -> entities.Decoder:
    return entities.Decoder(dict(id2label))


class _Job:
    """A model, its tokenizer and the options of one call."""

    def __init__(
        self,
        runtime: Runtime,
        tokenizer: PreTrainedTokenizerBase,
        max_length: int | None,
        stride: int | None,
        batch_size: int,
        options: dict[str, Any],
    ) -> None:
        self._runtime = runtime
        self._batch_size = check_positive("batch_size", batch_size)
        if max_length is None and hasattr(tokenizer, "model_max_length"):
            max_length = min(runtime.max_tokens(tokenizer), LONGEST_DEFAULT)
        runtime.check_options(options)
        self.windower = Windower.pop_from_options(tokenizer, max_length, stride, options)
        if options:
            raise TypeError(
                f"With a {type(tokenizer).__name__} there is no option {min(options)!r}."
            )
        self._input_names = runtime.accepted_inputs(
            [*tokenizer.model_input_names, "attention_mask"]
        )
        self._extra = outputs_of(tokenizer)
        if self.windower.readings and self._input_names.isdisjoint(self._extra):
            raise TypeError(
                f"{min(self.windower.readings)}= would have no effect: this model takes only "
                f"{sorted(self._input_names)}, and reads the pinyin itself."
            )

    def run(
        self,
        data: object,
        text_columns: list[str],
        encode: EncodeWindows,
        decode: Callable[[Any, list[Window]], Any],
        label_count: int | None,
    ) -> Any:
        """One result, or one for each row. Spans lie in the last of the `text_columns`."""
        columns = [*self.windower.readings.values(), *text_columns]
        rows, is_single = reading_rows.as_rows(data, columns)
        total = len(rows) if isinstance(rows, Sized) else None
        results: list[Any] = []
        with self._runtime.predicting(), ExitStack() as stack:
            bar = None
            for batch in reading_rows.in_batches(rows, columns, self._batch_size * _SORTED_BATCHES):
                texts = batch[columns[-1]]
                windows = encode(batch, len(results)).windows
                groups = self._group_by_length(windows)
                if bar is None and len(groups) > 1:
                    bar = stack.enter_context(logging.tqdm(total=total, **_BAR))
                logits: dict[int, Array] = {}
                for numbers in groups:
                    by_window = self._forward(windows, numbers, label_count)
                    logits.update(zip(numbers.tolist(), by_window, strict=True))
                    if bar is not None:
                        bar.update(len(texts) * len(numbers) / len(windows.lengths))
                results += map(decode, texts, _by_text(windows, logits))
        return results[0] if is_single else results

    def _group_by_length(self, windows: Rows) -> list[Array]:
        """The windows' numbers, in batches of similar length."""
        order = windows.lengths.argsort(kind="stable")
        size = self._batch_size
        return [order[start : start + size] for start in range(0, len(order), size)]

    def _forward(self, windows: Rows, numbers: Array, label_count: int | None) -> list[Array]:
        """These windows' logits or tag ids. Without labels, their logits for start and end."""
        lengths = windows.lengths[numbers].tolist()
        result = self._runtime.run(self._inputs(windows, numbers, max(*lengths, 1)))
        prompt_length = self._runtime.prompt_length
        name = self._runtime.name
        if label_count is None:
            rows = heads.positions(result, lengths, prompt_length)
            if rows is None:
                raise ValueError(f"A {name} is not a model for extractive question answering.")
            return rows
        rows = heads.tags(result, lengths, label_count, prompt_length)
        if rows is None:
            raise ValueError(
                f"A {name} is not a model for token classification: it must return logits, or a "
                "tag id, for each token, the special ones included."
            )
        if rows[0].ndim > 1 and self._runtime.has_crf():
            raise ValueError(
                f"This {name} has a CRF's transitions, but returns only emissions, which ignore "
                "them. Have its forward return the decoded tag ids, as crf.decode gives them."
            )
        return rows

    def _inputs(self, windows: Rows, numbers: Array, width: int) -> dict[str, Any]:
        lengths = windows.lengths[numbers]
        tokens = ragged.spans(boundaries(windows.lengths)[numbers], lengths)
        inputs = {}
        for name in self._input_names:
            fill: Any = 0
            if name == "attention_mask":
                values = np.ones(len(tokens), np.int64)
            elif name not in windows.columns:
                continue
            elif name in self._extra:
                values = windows.columns[name][tokens].astype(self._extra[name].tensor_dtype)
                fill = self._extra[name].padding
            else:
                values = windows.columns[name][tokens].astype(np.int64)
            if name == "input_ids":
                fill = pad_id(self.windower.tokenizer)
            # Always on the right: padding on the left would shift a model's absolute positions.
            inputs[name] = ragged.pad(values, lengths, width, fill, "right")
        return inputs


def _by_text(rows: Rows, logits: dict[int, Array]) -> list[list[Window]]:
    """Each text's windows, with their logits."""
    assert rows.examples is not None
    offsets = rows.columns[OFFSETS]
    is_special = rows.columns[SPECIAL] != 0
    windows: list[list[Window]] = [[] for _ in range(rows.examples[-1] + 1)]
    for number, (start, end) in enumerate(pairwise(boundaries(rows.lengths).tolist())):
        window = Window(offsets[start:end], is_special[start:end], logits[number])
        windows[rows.examples[number]].append(window)
    return windows
