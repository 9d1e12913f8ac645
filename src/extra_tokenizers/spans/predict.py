"""From raw text to entities or answers in one call: encode, run the model, decode."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import ExitStack
from functools import lru_cache, partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
from transformers.utils import logging

from extra_tokenizers import dataset
from extra_tokenizers.encoding.rows import OFFSETS, Rows
from extra_tokenizers.spans import answers, entities
from extra_tokenizers.spans.logits import SPECIAL, Window, check_finite
from extra_tokenizers.spans.mapping import Encode
from extra_tokenizers.spans.tags import Scheme
from extra_tokenizers.spans.windows import LONGEST_DEFAULT, Windower
from extra_tokenizers.utils import ragged
from extra_tokenizers.utils.inference import accepted_inputs, evaluating, max_tokens
from extra_tokenizers.utils.optional import require
from extra_tokenizers.utils.ragged import Array, boundaries
from extra_tokenizers.validation.options import check_positive

_SORTED_BATCHES = 32
"""Rows are read for this many batches at a time, and their windows sorted by length."""
# The bar appears only on a terminal, and only once the job has taken a while.
_BAR = {"desc": "Predicting", "unit": "text", "unit_scale": True, "leave": False}
_BAR |= {"disable": None, "delay": 0.5}


def predict_entities(
    data: Any,
    model: Any,
    tokenizer: Any,
    *,
    text: str = "text",
    max_length: int | None = None,
    stride: int | None = None,
    batch_size: int = 16,
    **readings: Any,
) -> Any:
    """The entities that a token classifier finds, as `{"start", "end", "label", "text", "score"}`.

    One text or row gives one list of entities. A list or a dataset gives a list for each row.

    Args:
        model: Any model for token classification. Its `id2label` names the tags.
        tokenizer: Its fast tokenizer.
        text: The column of texts, or of lists of words.
        max_length: As in `encode_entities`, and so is `stride`.
        batch_size: How many windows the model takes at once.
        **readings: `pinyin`, the column of your own readings.
    """
    scheme = _scheme_of(*model.config.id2label.items())
    job = _Job(model, tokenizer, max_length, stride, batch_size, readings)
    encode = partial(entities.encode_batch, job.windower, text, None)
    return job.run(data, [text], encode, partial(entities.decode_text, scheme), len(scheme.names))


def predict_answers(
    data: Any,
    model: Any,
    tokenizer: Any,
    *,
    question: str = "question",
    context: str = "context",
    max_length: int | None = None,
    stride: int | None = None,
    max_answer_length: int = 128,
    allow_no_answer: bool = False,
    top_k: int | None = None,
    batch_size: int = 16,
    **readings: Any,
) -> Any:
    """The answer that a model finds in a context, as `{"start", "end", "text", "score"}`.

    One row gives one result. A list or a dataset gives a list of them.

    Args:
        model: Any model for extractive question answering.
        tokenizer: Its fast tokenizer.
        max_length: As in `encode_questions`, and so are `stride` and the columns' names.
        top_k: As in `decode_answers`, and so are `max_answer_length` and `allow_no_answer`.
        batch_size: How many windows the model takes at once.
        **readings: `pinyin` and `pinyin_pair`, the columns of your own readings.
    """
    decoder = answers.Decoder(max_answer_length, allow_no_answer, top_k)
    job = _Job(model, tokenizer, max_length, stride, batch_size, readings)
    encode = partial(answers.encode_batch, job.windower, [question, context], None)
    return job.run(data, [question, context], encode, decoder.decode_text, None)


@lru_cache(maxsize=16)
def _scheme_of(*id2label: tuple[int, str]) -> Scheme:
    return Scheme(dict(id2label))


class _Job:
    """A model, its tokenizer and the options of one call."""

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        max_length: int | None,
        stride: int | None,
        batch_size: int,
        options: dict[str, Any],
    ) -> None:
        self._torch = require("torch", "Predicting")
        check_positive("batch_size", batch_size)
        if max_length is None and hasattr(tokenizer, "model_max_length"):
            max_length = min(max_tokens(model, tokenizer), LONGEST_DEFAULT)
        self.windower = Windower.pop_from_options(tokenizer, max_length, stride, options)
        if options:
            raise TypeError(
                f"With a {type(tokenizer).__name__} there is no option {min(options)!r}."
            )
        self._model = model
        self._batch_size = batch_size
        self._inputs = accepted_inputs(model, [*tokenizer.model_input_names, "attention_mask"])

    def run(
        self,
        data: Any,
        columns: list[str],
        encode: Encode,
        decode: Callable[[Any, list[Window]], Any],
        label_count: int | None,
    ) -> Any:
        """One result, or one for each row. Spans lie in the last of the `columns`."""
        is_single = isinstance(data, str | Mapping)
        results = list[Any]()
        data = [data] if is_single else data
        total = len(data) if isinstance(data, Sized) else None
        with evaluating(self._model), ExitStack() as stack:
            bar = None
            for batch in self._read(data, columns):
                texts = batch[columns[-1]]
                rows = encode(batch, len(results)).windows
                logits: dict[int, Array] = {}
                batches = self._batches(rows)
                if bar is None and len(batches) > 1:
                    bar = stack.enter_context(logging.tqdm(total=total, **_BAR))
                for numbers in batches:
                    found = self._forward(rows, numbers, label_count)
                    logits.update(zip(numbers.tolist(), found, strict=True))
                    if bar is not None:
                        bar.update(len(texts) * len(numbers) / len(rows.lengths))
                results += map(decode, texts, _by_text(rows, logits))
        return results[0] if is_single else results

    def _read(self, data: Any, columns: list[str]) -> Iterator[dict[str, list[Any]]]:
        """The needed columns, a limited number of rows at a time."""
        names = [*dict.fromkeys([*columns, *self.windower.readings.values()])]
        present = getattr(data, "column_names", None)
        if present:
            dataset.check_columns(names, present)
            data = data.select_columns(names).with_format(None)
        elif hasattr(data, "columns") or not isinstance(data, Iterable):
            raise TypeError(f"Expected one row, a list or a dataset, not a {type(data).__name__}.")
        rows = iter(data)
        first_row = 0
        while some := [*islice(rows, self._batch_size * _SORTED_BATCHES)]:
            if len(names) == 1:  # Then a row may be just its text.
                some = [row if isinstance(row, Mapping) else {names[0]: row} for row in some]
            yield {name: dataset.column_of(some, name, first_row) for name in names}
            first_row += len(some)

    def _batches(self, rows: Rows) -> list[Array]:
        """The windows' numbers, in batches of similar length."""
        order = rows.lengths.argsort(kind="stable")
        return [order[at : at + self._batch_size] for at in range(0, len(order), self._batch_size)]

    def _forward(self, rows: Rows, numbers: Array, label_count: int | None) -> Array:
        """These windows' padded logits: for each label, or without labels for start and end."""
        lengths = rows.lengths[numbers]
        device = self._model.device
        tokens = ragged.spans(boundaries(rows.lengths)[numbers], lengths)
        chosen = {name: rows.columns[name][tokens] for name in self._inputs & rows.columns.keys()}
        chosen["attention_mask"] = np.ones(len(tokens), np.int64)
        width = max(lengths.max(), 1)
        inputs = {}
        for name in filter(chosen.__contains__, self._inputs):
            fill = self.windower.tokenizer.pad_token_id or 0 if name == "input_ids" else 0
            # Always on the right: padding on the left would shift a model's absolute positions.
            padded = ragged.pad(chosen[name].astype(np.int64), lengths, width, fill, "right")
            inputs[name] = self._torch.from_numpy(padded).to(device)
        outputs = self._model(**inputs)[: 1 if label_count else 2]
        shape = (len(numbers), width)
        expected = [(*shape, label_count)] if label_count else [shape, shape]
        if [getattr(each, "shape", None) for each in outputs] != expected:
            task = "token classification" if label_count else "extractive question answering"
            raise ValueError(f"A {type(self._model).__name__} is not a model for {task}.")
        logits = outputs[0] if label_count else self._torch.stack(outputs, -1)
        return logits.float().cpu().numpy()  # type: ignore[no-any-return]


def _by_text(rows: Rows, logits: Mapping[int, Array]) -> list[list[Window]]:
    """Each text's windows, with their logits cut to their length."""
    assert rows.examples is not None
    offsets = rows.columns[OFFSETS]
    is_special = rows.columns[SPECIAL] != 0
    windows: list[list[Window]] = [[] for _ in range(rows.examples[-1] + 1)]
    for number, (start, end) in enumerate(pairwise(boundaries(rows.lengths).tolist())):
        own = check_finite(logits[number][: end - start], "The model's logits")
        windows[rows.examples[number]].append(
            Window(offsets[start:end], is_special[start:end], own)
        )
    return windows
