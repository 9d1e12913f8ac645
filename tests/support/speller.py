"""A model that can correct a few sentences."""

import pytest
import transformers

from extra_tokenizers import ChineseBertConfig, ChineseBertTokenizer
from extra_tokenizers.spelling.draft import Draft
from extra_tokenizers.spelling.terms import Words
from tests.support import samples

RIGHT = ["今天天气很好", "我很高兴", "他在银行", "天氣真好"]
OTHERS = "汽田心新区她興航，。"


def written_in_place(markdown):
    """Which of its 错 and 文 an edit may touch, found by listing both as wrong spellings."""
    fixes = Words([], [("错", "对"), ("文", "纹")])
    edits = Draft(markdown, Words([]), fixes, is_markdown=True).result()["edits"]
    return "".join(edit["old"] for edit in edits)


def write_models(root):
    """A tiny BERT that has learnt `RIGHT` by heart, and the ChineseBERT that starts from it."""
    torch = pytest.importorskip("torch", reason="needs the train extra")
    tokens = [*dict.fromkeys([*samples.wordpieces(), *"".join(RIGHT), *OTHERS])]
    vocab = {token: index for index, token in enumerate(tokens)}
    tokenizer = transformers.BertTokenizer(vocab=vocab)
    transformers.set_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 64, "max_position_embeddings": 24, "initializer_range": 0.1}
    model = transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=len(vocab), **sizes))
    batch = tokenizer(RIGHT * 8, padding=True, return_tensors="pt")
    labels, optimizer = batch.pop("input_ids"), torch.optim.Adam(model.eval().parameters(), 0.01)
    noise = torch.tensor([tokenizer.mask_token_id] * 4 + [vocab[char] for char in OTHERS])
    for _ in range(150):
        drawn = noise[torch.randint(len(noise), labels.shape)]
        ids = torch.where(torch.rand(labels.shape) < 0.2, drawn, labels)
        optimizer.zero_grad()
        model(ids, labels=labels, **batch).loss.backward()
        optimizer.step()
    for each in (model, tokenizer):
        each.save_pretrained(root / "bert")
    config = ChineseBertConfig.from_pretrained(root / "bert")
    with pytest.warns(UserWarning, match="is plain BERT"):
        ours = transformers.AutoModelForMaskedLM.from_pretrained(root / "bert", config=config)
    ours.save_pretrained(root / "chinesebert")
    # As the published ones, it has a bare vocabulary, and calls itself plain BERT.
    published = samples.read_json(root / "bert/config.json")
    published["architectures"] = ["GlyceBertForMaskedLM"]
    samples.write_json(root / "chinesebert/config.json", published)
    ChineseBertTokenizer(vocab).save_vocabulary(root / "chinesebert")
    return root
