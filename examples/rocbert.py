"""A fast tokenizer for RoCBert, for which transformers has only a slow one.

python examples/rocbert.py weiweishi/roc-bert-base-zh 银行在重庆
"""

import json
import sys

from transformers import AutoTokenizer, BertTokenizer, RoCBertConfig, RoCBertTokenizer

from extra_tokenizers import ExtraTokenizer, TokenOutput

TABLES = {
    "input_shape_ids": "word_shape.json",
    "input_pronunciation_ids": "word_pronunciation.json",
}


class RoCBertTokenizerFast(ExtraTokenizer, BertTokenizer):
    """BERT's tokens, each with the id of its shape and that of its pronunciation."""

    # vocab.txt is listed so that it is saved too, and the slow tokenizer can load the folder.
    extra_files = ("vocab.txt", *TABLES.values())

    def extra_outputs(self):
        tokens = self.convert_ids_to_tokens(range(len(self)))
        outputs = []
        for name, filename in TABLES.items():
            table = json.loads(self.files[filename])
            unknown = table[self.unk_token]
            by_id = [table.get(token, unknown) for token in tokens]
            # RoCBert was trained with the unknown token's values at [CLS] and [SEP].
            outputs.append(
                TokenOutput(name, by_id=by_id, special=unknown, padding=self.pad_token_id)
            )
        return outputs


def register():
    """Have `AutoTokenizer` give this class for every RoCBert checkpoint."""
    AutoTokenizer.register(
        RoCBertConfig,
        slow_tokenizer_class=RoCBertTokenizer,
        fast_tokenizer_class=RoCBertTokenizerFast,
        exist_ok=True,
    )


if __name__ == "__main__":
    checkpoint, text = sys.argv[1:]
    register()
    for name, values in AutoTokenizer.from_pretrained(checkpoint)(text).items():
        print(name, values)
