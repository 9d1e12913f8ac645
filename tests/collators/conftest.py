import copy

import pytest
from transformers import BertTokenizer

from extra_tokenizers import ChineseBertTokenizer, DataCollatorWithExtraFields


@pytest.fixture(scope="module")
def make(bert_folder):
    """Makes a collator whose pad token is 1, as RoBERTa's is."""
    stock = BertTokenizer.from_pretrained(bert_folder, pad_token="[unused1]")
    ours = ChineseBertTokenizer.from_pretrained(bert_folder, pad_token="[unused1]")

    def make(dataset=None, *, side="right", kind=DataCollatorWithExtraFields, **options):
        tokenizer = copy.copy(ours if options.pop("knows_pinyin", False) else stock)
        tokenizer.padding_side = side
        options = {"pad_to_multiple_of": 8, "return_tensors": "np"} | options
        if dataset is None:
            return kind(tokenizer, **options)
        return kind.from_dataset(tokenizer, dataset, **options)

    return make
