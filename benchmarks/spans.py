"""`encode_questions` beside hand-written alignment, and how many gold spans survive a round trip.

The round trips download XLM-R's tokenizer.
"""

import sys
import warnings
from pathlib import Path

import common
import datasets
import numpy as np
from transformers import AutoTokenizer, BertTokenizer

from extra_tokenizers import ChineseBertTokenizer, encode_questions

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support import round_trips

WINDOWS = {"max_length": 256, "stride": 64}


def by_hand(rows, indices, tokenizer):
    """What a user writes without us, for `map`."""
    windows = tokenizer(
        rows["question"],
        rows["context"],
        truncation="only_second",
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
        **WINDOWS,
    )
    added = {"example": [], "in_context": [], "start_positions": [], "end_positions": []}
    for window, row in enumerate(windows.pop("overflow_to_sample_mapping")):
        in_context = [side == 1 for side in windows.sequence_ids(window)]
        tokens, spans = np.flatnonzero(in_context), np.array(windows["offset_mapping"][window])
        start = rows["answers"][row]["answer_start"][0]
        end = start + len(rows["answers"][row]["text"][0].rstrip())
        hits = tokens[(spans[tokens, 0] < end) & (spans[tokens, 1] > start)]
        whole = len(hits) and spans[tokens[0], 0] <= start and end <= spans[tokens[-1], 1]
        values = indices[row], in_context, *((hits[0], hits[-1]) if whole else (0, 0))
        for column, value in zip(added.values(), values, strict=True):
            column.append(value)
    return {**windows, **added}


def main():
    common.header("datasets")
    datasets.disable_progress_bars()
    warnings.simplefilter("ignore")
    stock = BertTokenizer.from_pretrained(common.CHINESEBERT)
    ours = ChineseBertTokenizer.from_pretrained(common.CHINESEBERT)
    data = datasets.Dataset.from_list(common.questions())
    mapping = {"batched": True, "with_indices": True, "remove_columns": data.column_names}
    jobs = {
        "stock": lambda: data.map(by_hand, fn_kwargs={"tokenizer": stock}, **mapping),
        "ours": lambda: encode_questions(data, ours, **WINDOWS),
        "ours, packed": lambda: encode_questions(data, ours, packed=True, **WINDOWS),
        "encode_questions, stock tokenizer": lambda: encode_questions(data, stock, **WINDOWS),
    }
    common.compare("CMRC's questions, with their answers", jobs, len(data), "question", 4)

    others = {"XLM-R": AutoTokenizer.from_pretrained("FacebookAI/xlm-roberta-base")}
    for name, tokenizer in ({"ChineseBERT": ours} | others).items():
        for trip in (round_trips.weibo, round_trips.cmrc):
            print(name, trip.__name__, dict(trip(tokenizer).most_common()))


if __name__ == "__main__":
    main()
