"""Extract answers, from files in SQuAD's layout such as CMRC 2018's.

A long context is cut into overlapping windows. It is read whole first, so a phrase at a window's
edge keeps its pinyin.
"""

import numpy as np
import reading
import training
from datasets import Dataset, DatasetDict
from transformers import AutoModelForQuestionAnswering

from extra_tokenizers import DataCollatorWithExtraFields

LONGEST_ANSWER = 50


def encode(rows, indices, tokenizer, max_length, stride):
    windows = tokenizer(
        rows["question"],
        rows["context"],
        truncation="only_second",
        max_length=max_length,
        stride=stride,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    added = {"example": [], "in_context": [], "start_positions": [], "end_positions": []}
    for window, row in enumerate(windows.pop("overflow_to_sample_mapping")):
        in_context = [side == 1 for side in windows.sequence_ids(window)]
        tokens, spans = np.flatnonzero(in_context), np.array(windows["offset_mapping"][window])
        start, end = rows["start"][row], rows["start"][row] + len(rows["answer"][row].rstrip())
        hits = tokens[(spans[tokens, 0] < end) & (spans[tokens, 1] > start)]
        whole = len(hits) and spans[tokens[0], 0] <= start and end <= spans[tokens[-1], 1]
        # A window without the whole answer points at [CLS].
        positions = (hits[0], hits[-1]) if whole else (0, 0)
        for column, value in zip(
            added.values(), (indices[row], in_context, *positions), strict=True
        ):
            column.append(value)
    return {**windows, **added}


def exact_match(result, windows, examples):
    """The share of questions whose best span, over all their windows, is the answer."""
    best = {}
    for window, starts, ends in zip(windows, *result.predictions, strict=True):
        tokens = np.flatnonzero(window["in_context"])
        lengths = tokens - tokens[:, None]
        scores = starts[tokens, None] + ends[tokens]
        scores[(lengths < 0) | (lengths >= LONGEST_ANSWER)] = -np.inf
        first, last = tokens[list(np.unravel_index(scores.argmax(), scores.shape))]
        found = scores.max(), window["offset_mapping"][first][0], window["offset_mapping"][last][1]
        best[window["example"]] = max(found, best.get(window["example"], found))
    rows = examples.to_list()
    right = [
        rows[i]["context"][start:end] == rows[i]["answer"] for i, (_, start, end) in best.items()
    ]
    return {"exact_match": np.mean(right)}


def main():
    parser = training.make_parser(__doc__, max_length=256)
    parser.add_argument("--stride", type=int, default=64, help="tokens that windows share")
    arguments = parser.parse_args()
    tokenizer = training.load_tokenizer(arguments)
    examples = DatasetDict(
        train=Dataset.from_list(reading.read_questions(arguments.train_file)),
        dev=Dataset.from_list(reading.read_questions(arguments.dev_file)),
    )
    data = examples.map(
        lambda rows, indices: encode(
            rows, indices, tokenizer, arguments.max_length, arguments.stride
        ),
        batched=True,
        with_indices=True,
        remove_columns=examples["train"].column_names,
    )
    training.train(
        arguments,
        training.load_model(AutoModelForQuestionAnswering, arguments, tokenizer),
        tokenizer,
        data,
        DataCollatorWithExtraFields(tokenizer),
        lambda result: exact_match(result, data["dev"], examples["dev"]),
    )


if __name__ == "__main__":
    main()
