"""Any Chinese BERT becomes a ChineseBERT that computes the same, and can then learn more."""

import copy
import shutil
import warnings

import pytest
import transformers

import extra_tokenizers as ours
from tests.support import reference, samples
from tests.support.command import refusal, run

torch = pytest.importorskip("torch", reason="needs the train extra")
TEXT = "北京是中国的首[MASK]。"


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = samples.write_chinesebert(tmp_path_factory.mktemp("plain"), "bare")
    torch.manual_seed(0)
    transformers.BertForPreTraining(
        transformers.BertConfig(**samples.bert_config())
    ).save_pretrained(folder)
    return folder


def warm(name, source):
    with pytest.warns(UserWarning, match="plain BERT: .* computes what it does .* blank") as caught:
        model = getattr(ours, name).from_pretrained(source)
    assert [str(each.message).count("\n") for each in caught if "BERT" in str(each.message)] == [0]
    return model


def check_equals_bert(model, tokenizer, source):
    batch = tokenizer([TEXT, "银行 ok"], padding=True, return_tensors="pt")
    with torch.no_grad():
        output = model(**batch)[0]
        del batch["pinyin_ids"]
        stock = getattr(transformers, type(model).__name__.removeprefix("Chinese"))
        torch.testing.assert_close(
            output, stock.from_pretrained(source)(**batch)[0], atol=1e-4, rtol=0
        )


def check_learns_pinyin_and_glyphs(model, tokenizer):
    batch = tokenizer("这家银行在重庆", return_tensors="pt")
    embeddings = model.requires_grad_(False).bert.embeddings
    optimizer = torch.optim.AdamW(embeddings.map_fc.requires_grad_().parameters(), 1e-4)
    for _ in range(3):
        model(**batch, labels=batch["input_ids"].flip(1)).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    with torch.no_grad():
        logits = model(**batch).logits
        no_pinyin = model(**batch | {"pinyin_ids": batch["pinyin_ids"] * 0}).logits
        embeddings.glyph_embeddings.embedding.weight.zero_()
        assert (logits - no_pinyin).abs().max() > 1e-3
        assert (logits - model(**batch).logits).abs().max() > 1e-3


@pytest.mark.parametrize("name", ["ChineseBertModel", "ChineseBertForMaskedLM"])
def test_our_classes_compute_what_bert_does(plain, bert, name, tmp_path):
    model = warm(name, plain)
    check_equals_bert(model, bert, plain)
    model.save_pretrained(tmp_path)
    with warnings.catch_warnings(action="error", category=UserWarning):
        check_equals_bert(type(model).from_pretrained(tmp_path), bert, plain)


def test_every_new_weight_gets_a_gradient_even_with_blank_glyphs(plain, bert):
    model, batch = warm("ChineseBertForMaskedLM", plain), bert("银行", return_tensors="pt")
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(3):
        optimizer.zero_grad()
        model(**batch, labels=batch["input_ids"]).loss.backward()
        optimizer.step()
    assert [n for n, x in model.bert.embeddings.named_parameters() if not x.grad.any()] == []


def test_convert_from_bert(plain, model_folder, tmp_path):
    result = run("convert", plain, tmp_path / "out", "--from-bert")
    assert "glyphs are blank" in result.stderr
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "out")
    for auto in (transformers.AutoModel, transformers.AutoModelForMaskedLM):
        model, report = auto.from_pretrained(tmp_path / "out", output_loading_info=True)
        assert not report["missing_keys"]  # The pooler is kept too.
        check_equals_bert(model, tokenizer, plain)
    assert "pass --from-bert" in refusal(run("convert", plain, tmp_path / "no"))
    assert "already" in refusal(run("convert", model_folder, tmp_path / "no", "--from-bert"))
    assert "goes with" in refusal(run("convert", plain, tmp_path / "no", "--font", "a.ttf"))
    fonts = ["--font", plain / "vocab.txt"]
    assert "not a TrueType" in refusal(
        run("convert", plain, tmp_path / "no", "--from-bert", *fonts)
    )
    assert "4 are given" in refusal(
        run("convert", plain, tmp_path / "no", "--from-bert", *fonts * 4)
    )


@pytest.mark.parametrize("source", ["no capitals", "capitals", "saved by us"])
def test_from_bert_lower_cases_if_the_vocabulary_has_no_capitals(plain, tmp_path, source):
    folder = shutil.copytree(plain, tmp_path / "source")
    samples.write_json(folder / "tokenizer_config.json", {"do_lower_case": False})
    last = "NBA" if source == "capitals" else "<S>"
    samples.write_lines(folder / "vocab.txt", [*samples.wordpieces()[:-1], last])
    if source == "saved by us":
        with pytest.warns(UserWarning, match="says model_type='bert'"):
            ours.ChineseBertTokenizer.from_pretrained(folder).save_pretrained(folder)
    printed = run("convert", folder, tmp_path / "out", "--from-bert").stderr
    tokens = transformers.AutoTokenizer.from_pretrained(tmp_path / "out").tokenize("猫OK")
    assert tokens == ["猫", "ok" if source == "no capitals" else "[UNK]"]
    assert ("will lower-case" in printed) == (source == "no capitals")


def test_glyphs(plain, bert, tmp_path):
    font = reference.font()
    assert (
        run("convert", plain, tmp_path / "out", "--from-bert", *["--font", font] * 2).exit_code == 0
    )
    model = transformers.AutoModelForMaskedLM.from_pretrained(tmp_path / "out")
    tokenizer = copy.deepcopy(bert)

    def glyph(token):
        table = model.bert.embeddings.glyph_embeddings.embedding.weight
        return table[tokenizer.convert_tokens_to_ids(token)].view(3, 24, 24)

    one = glyph("一")[0] > 0.5
    assert one.any(dim=1).sum() <= 3 < 20 <= one.any(dim=0).sum()  # A flat, wide stroke.
    assert 9 <= one.any(dim=1).nonzero()[0] <= 13
    assert [bool(each.any()) for each in glyph("猫")] == [True, True, False]
    assert torch.equal(glyph("##〇"), glyph("〇"))
    assert not any(glyph(token).any() for token in ("a", "，", "[MASK]"))

    tokenizer.add_tokens(["狗", "\U00030000", "银行"])
    with pytest.raises(ValueError, match="resize_token_embeddings"):
        model.draw_glyphs(tokenizer, font)
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    assert model.draw_glyphs(tokenizer, [font]) == 1
    assert [bool(glyph(token).any()) for token in ("狗", "\U00030000", "银行")] == [
        True,
        False,
        False,
    ]
    assert glyph("猫")[1].any()
    model.set_tokenizer(tokenizer)
    check_learns_pinyin_and_glyphs(model, tokenizer)


@pytest.mark.downloads
def test_the_real_bert(tmp_path):
    name = "google-bert/bert-base-chinese"
    assert (
        run("convert", name, tmp_path / "out", "--from-bert", "--font", reference.font()).exit_code
        == 0
    )
    pipe = transformers.pipeline("fill-mask", str(tmp_path / "out"), device="cpu")
    assert pipe(TEXT)[0]["token_str"] == "都"
    check_equals_bert(pipe.model, pipe.tokenizer, name)
    check_equals_bert(warm("ChineseBertForMaskedLM", name), pipe.tokenizer, name)
    check_learns_pinyin_and_glyphs(pipe.model, pipe.tokenizer)
