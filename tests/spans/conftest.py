import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import BertTokenizer, PreTrainedTokenizerFast

from tests.support import samples


def sentencepiece(**options):
    """As XLM-R's: its words span whole clauses, and `▁` may be a token of its own."""
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", "▁ok", "▁play", "ing", "银行", "重庆", "在北"]
    pieces += sorted({*"".join(samples.SENTENCES), *"abcdefghijklmnopqrstuvwxyz0123456789.,"})
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    backend.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>",
        pair="<s> $A </s> </s> $B </s>",
        special_tokens=[("<s>", 0), ("</s>", 2)],
    )
    return PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<pad>", **options)


def byte_level(add_prefix_space=False):
    """As GPT-2's: a Han character is three tokens, and there are no special ones."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    backend = Tokenizer(models.BPE({char: index for index, char in enumerate(alphabet)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=add_prefix_space)
    backend.decoder = decoders.ByteLevel()
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="!", add_prefix_space=add_prefix_space
    )


@pytest.fixture(scope="session")
def pieces():
    return sentencepiece()


@pytest.fixture(scope="session")
def pads_left():
    return sentencepiece(padding_side="left")


@pytest.fixture(scope="session", params=["ours", "bert", "sentencepiece", "bytes"])
def any_tokenizer(request, bert, pieces):
    stock = BertTokenizer(vocab=bert.get_vocab())
    return {"ours": bert, "bert": stock, "sentencepiece": pieces, "bytes": byte_level()}[
        request.param
    ]
