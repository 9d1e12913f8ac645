"""What ChineseBERT's tokenizer returns beyond BERT's."""

from extra_tokenizers.fields import TokenField
from extra_tokenizers.pinyin.spelling import WIDTH

PINYIN = "pinyin_ids"
FIELDS = {PINYIN: TokenField(WIDTH)}
