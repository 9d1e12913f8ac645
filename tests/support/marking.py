"""A user's own tokenizer, as the manual of 0.6.0 shows it. A stored pickle names this module."""

from transformers import BertTokenizer

from extra_tokenizers import ExtraTokenizer, TokenOutput


class MarkingTokenizer(ExtraTokenizer, BertTokenizer):
    extra_files = ("marked.txt",)

    def __init__(self, *args, mark=1, **kwargs):
        self.mark = mark
        super().__init__(*args, mark=mark, **kwargs)

    def extra_outputs(self):
        marked = set(self.files["marked.txt"].decode("utf-8-sig").split())
        tokens = self.convert_ids_to_tokens(range(len(self)))
        return [TokenOutput("marks", by_id=[self.mark * (token in marked) for token in tokens])]
