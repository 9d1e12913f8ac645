"""The kinds of preprocessing in transformers' run_glue, run_ner, run_qa and run_mlm.

Like those scripts, this one loads a folder through the Auto classes with `trust_remote_code`, and
does not import extra_tokenizers until it needs the masking collator. For each task it trains one
step, and prints the syllables that reached the model.
"""

import json
import sys
from itertools import chain

import transformers
from datasets import Dataset

FOLDER, OUTPUT = sys.argv[1:]
TEXTS = ["银行在重庆", "银行"]
tokenizer = transformers.AutoTokenizer.from_pretrained(FOLDER, trust_remote_code=True)


def glue(rows):
    encoded = tokenizer(
        rows["text"], rows["text"], padding="max_length", max_length=16, truncation=True
    )
    return {**encoded, "label": [1] * len(rows["text"])}


def ner(rows):
    encoded = tokenizer([*map(list, rows["text"])], truncation=True, is_split_into_words=True)
    words = (encoded.word_ids(batch_index=row) for row in range(len(rows["text"])))
    encoded["labels"] = [[-100 if word is None else 1 for word in row] for row in words]
    return encoded


def qa(rows):
    options = {"truncation": "only_second", "max_length": 8, "stride": 1, "padding": "max_length"}
    options |= {"return_overflowing_tokens": True, "return_offsets_mapping": True}
    encoded = tokenizer(["银行"] * len(rows["text"]), rows["text"], **options)
    del encoded["overflow_to_sample_mapping"]
    windows = range(len(encoded.pop("offset_mapping")))
    firsts = [encoded.sequence_ids(window).index(1) for window in windows]
    return {**encoded, "start_positions": firsts, "end_positions": firsts}


def mlm(rows):
    encoded = tokenizer(rows["text"], return_special_tokens_mask=True)
    return {name: [[*chain(*values)][:10]] for name, values in encoded.items()}


def train(task, preprocess, collator):
    auto_class = getattr(transformers, f"AutoModelFor{task}")
    model, seen = auto_class.from_pretrained(FOLDER, trust_remote_code=True), []
    model.register_forward_pre_hook(lambda *given: seen.append(given[2]), with_kwargs=True)
    data = Dataset.from_dict({"text": TEXTS}).map(preprocess, batched=True, remove_columns="text")
    settings = transformers.TrainingArguments(OUTPUT, max_steps=1, use_cpu=True, save_strategy="no")
    transformers.Trainer(model, settings, collator, data, processing_class=tokenizer).train()
    return tokenizer.decode_pinyin(seen[0]["pinyin_ids"][0, 1:3])


results = {
    "glue": train("SequenceClassification", glue, transformers.default_data_collator),
    "ner": train(
        "TokenClassification", ner, transformers.DataCollatorForTokenClassification(tokenizer)
    ),
    "qa": train("QuestionAnswering", qa, transformers.DataCollatorWithPadding(tokenizer)),
}
masking = {"mlm_probability": 1.0, "mask_replace_prob": 1.0, "random_replace_prob": 0.0}
results["mlm, stock"] = train(
    "MaskedLM", mlm, transformers.DataCollatorForLanguageModeling(tokenizer, **masking)
)

from extra_tokenizers import DataCollatorForPinyinMaskedLM  # noqa: E402

results["mlm"] = train("MaskedLM", mlm, DataCollatorForPinyinMaskedLM(tokenizer, **masking))
print(json.dumps(results))
