"""Encoding beside hand-written alignment, predicting beside the pipeline, and round trips.

It downloads dslim/bert-base-NER, and XLM-R's tokenizer.
"""

import copy
import sys
import warnings
from functools import partial
from pathlib import Path

import common
import datasets
import numpy as np
from transformers import AutoModelForTokenClassification, AutoTokenizer, BertTokenizer, pipeline

from extra_tokenizers import ChineseBertTokenizer, encode_questions, predict_entities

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


def beside_the_pipeline():
    """With the real model, and with one so small that the work around it is most of the time."""
    real = pipeline("token-classification", "dslim/bert-base-NER", aggregation_strategy="first")
    config, tokenizer = copy.deepcopy(real.model.config), real.tokenizer
    config.update({"num_hidden_layers": 1, "hidden_size": 48, "intermediate_size": 48})
    tiny = AutoModelForTokenClassification.from_config(config).eval()
    tiny.classifier.bias.data[config.label2id["O"]] = 9  # Or every word would be an entity.
    sentence = "Angela Merkel met Wolfgang Schäuble of the CDU in Berlin on Friday."
    texts = [text[:300] for text in common.captions()[::45][:200]]
    for name, model in (("bert-base-NER", real.model), ("a tiny model", tiny)):
        stock = pipeline(real.task, model, tokenizer=tokenizer, aggregation_strategy="first")
        ours = partial(predict_entities, model=model, tokenizer=tokenizer)
        jobs = {"stock": stock, "ours": ours}
        jobs = {key: common.Job([partial(each, sentence)] * 20) for key, each in jobs.items()}
        common.compare(f"One sentence, {name}", jobs, 20, "text", 0.9)
        jobs = {"stock": stock, "stock, batches of 16": partial(stock, batch_size=16), "ours": ours}
        jobs = {key: common.in_batches(each, texts, 200) for key, each in jobs.items()}
        common.compare(f"200 texts of mixed length, {name}", jobs, len(texts), "text", rounds=1)


def main():
    common.header("datasets", "torch")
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
    beside_the_pipeline()

    others = {"XLM-R": AutoTokenizer.from_pretrained("FacebookAI/xlm-roberta-base")}
    for name, tokenizer in ({"ChineseBERT": ours} | others).items():
        for trip in (round_trips.weibo, round_trips.cmrc):
            print(name, trip.__name__, dict(trip(tokenizer).most_common()))


if __name__ == "__main__":
    main()
