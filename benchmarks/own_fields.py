"""A field of your own on stock tokenizers, in batches of 1,000. It downloads three vocabularies."""

from functools import partial

import common
from transformers import BertTokenizer, GPT2Tokenizer, XLMRobertaTokenizer

from extra_tokenizers import ExtraTokenizer, TokenOutput

BASES = {
    "openai-community/gpt2": GPT2Tokenizer,
    "FacebookAI/xlm-roberta-base": XLMRobertaTokenizer,
    "google-bert/bert-base-cased": BertTokenizer,
}


def load(name, stock_class):
    class Mine(ExtraTokenizer, stock_class):
        def extra_outputs(self):
            return [TokenOutput("classes", by_id=range(len(self))), TokenOutput("pos_ids")]

    return Mine.from_pretrained(name)


def with_loop(stock, rows):
    """What users write without us."""
    words, tags = map(list, zip(*rows, strict=True))
    encoded = stock(words, is_split_into_words=True)
    encoded["pos_ids"] = [
        [0 if word is None else row[word] for word in encoded.word_ids(number)]
        for number, row in enumerate(tags)
    ]
    return encoded


def with_values(mine, rows):
    words, tags = map(list, zip(*rows, strict=True))
    return mine(words, is_split_into_words=True, pos_ids=tags, return_classes=False)


def main():
    common.header()
    texts = common.captions()[:5000]
    rows = [(words, [len(word) for word in words]) for words in map(str.split, texts) if words]
    for name, stock_class in BASES.items():
        stock = stock_class.from_pretrained(name)
        mine = load(name, stock_class)
        calls = {"stock": stock, "ours": partial(mine, return_pos_ids=False)}
        jobs = {key: common.in_batches(call, texts) for key, call in calls.items()}
        common.compare(f"{name}, one output by id", jobs, len(texts), "text", 0.8)

        calls = {"stock": partial(with_loop, stock), "ours": partial(with_values, mine)}
        assert dict(calls["stock"](rows)) == dict(calls["ours"](rows))
        jobs = {key: common.in_batches(call, rows) for key, call in calls.items()}
        common.compare(f"{name}, given values beside a loop", jobs, len(rows), "text", 1)


if __name__ == "__main__":
    main()
