"""Collated batches through other people's models: tiny, random, padded to 8, and alone."""

import copy

import numpy as np
import pytest
import transformers as t

from extra_tokenizers import DataCollatorWithExtraFields, Field
from tests.support import samples

torch = pytest.importorskip("torch", reason="needs the train extra")
pytestmark = pytest.mark.filterwarnings("error:.*(cannot tell|is read as|is named in)")
TINY = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2}
TINY |= {"intermediate_size": 24, "vocab_size": 400}


@pytest.fixture(scope="module")
def stock(bert_folder):
    return t.BertTokenizer.from_pretrained(bert_folder)


@pytest.fixture(scope="module")
def bpe(dalle_folder):
    merges = (dalle_folder / "merges.txt").read_text("utf-8").splitlines()[1:]
    vocab = samples.read_json(dalle_folder / "vocab.json")
    return {"vocab": vocab, "merges": [tuple(merge.split()) for merge in merges]}


def run(model, tokenizer, rows, **options):
    """The outputs for the whole batch, then for each row alone."""
    collator = DataCollatorWithExtraFields(tokenizer, pad_to_multiple_of=8, **options)
    outputs = [model.eval()(**collator(some)) for some in (rows, *([row] for row in rows))]
    assert all(output.loss.isfinite() for output in outputs)
    return outputs


def test_t5(stock):
    model = t.T5ForConditionalGeneration(
        t.T5Config(vocab_size=400, d_model=8, d_ff=8, num_layers=1)
    )
    rows = [
        {"input_ids": [5] * n, "labels": [7] * n, "decoder_input_ids": [0] + [7] * (n - 1)}
        for n in (3, 5)
    ]
    together, alone, _ = run(model, stock, rows)
    torch.testing.assert_close(together.logits[0, :3], alone.logits[0])


def test_layoutlmv3(bpe):
    tokenizer = t.LayoutLMv3Tokenizer(**bpe)
    config = t.LayoutLMv3Config(**TINY, coordinate_size=4, shape_size=4, input_size=32)
    rows = [
        dict(tokenizer(words, boxes=[[1, 2, 3, 4]] * len(words), word_labels=[1] * len(words)))
        | {"pixel_values": np.ones((3, 32, 32), np.float32)}
        for words in (["fox"], ["red", "fox"])
    ]
    assert len(rows[0]["input_ids"]) == 3  # As many as the image has channels.
    together, alone, _ = run(t.LayoutLMv3ForTokenClassification(config), tokenizer, rows)
    torch.testing.assert_close(together.logits[0], alone.logits[0])


def test_luke_span_classification(bpe):
    entities = {"[PAD]": 0, "[UNK]": 1, "[MASK]": 2, "[MASK2]": 3}
    tokenizer = t.LukeTokenizer(**bpe, entity_vocab=entities, task="entity_span_classification")
    config = t.LukeConfig(**TINY, entity_vocab_size=4, entity_emb_size=8)
    model = t.LukeForEntitySpanClassification(config)
    rows = [
        {**tokenizer(text, entity_spans=spans), "labels": [1] * len(spans)}
        for text, spans in (("red fox", [(0, 3)]), ("a red fox", [(0, 1), (2, 5), (6, 9)]))
    ]
    fields = {"labels": Field("entity_ids", fill=-100)}
    assert DataCollatorWithExtraFields.from_dataset(tokenizer, rows).fields == fields
    together, alone, _ = run(model, tokenizer, rows, fields=fields)
    torch.testing.assert_close(together.logits[0, :1], alone.logits[0, :1])


@pytest.mark.parametrize("wrapped", [False, True])
def test_wav2vec2(tmp_path, wrapped):
    given = extractor = t.Wav2Vec2FeatureExtractor(return_attention_mask=True)
    if wrapped:
        samples.write_json(tmp_path / "vocab.json", {"<pad>": 0, "<unk>": 1, "a": 2, "|": 3})
        given = t.Wav2Vec2Processor(extractor, t.Wav2Vec2CTCTokenizer(str(tmp_path / "vocab.json")))
    audio = [{"input_values": np.linspace(0, 1, n, dtype=np.float32)} for n in (401, 250)]
    rows = [row | {"labels": [2] * n} for row, n in zip(audio, (2, 1), strict=True)]
    layers = {"conv_dim": [8], "conv_stride": [5], "conv_kernel": [10]}
    config = t.Wav2Vec2Config(**TINY, **layers, num_conv_pos_embedding_groups=2)
    run(t.Wav2Vec2ForCTC(config), given, rows)
    batch = DataCollatorWithExtraFields(given, pad_to_multiple_of=8)(rows)
    expected = t.DataCollatorWithPadding(given, pad_to_multiple_of=8)(copy.deepcopy(audio))
    assert (type(batch), batch.pop("labels").tolist()) == (type(expected), [[2, 2], [2, -100]])
    torch.testing.assert_close(batch.data, expected.data)


def test_whispers_feature_extractor():
    extractor = t.WhisperFeatureExtractor(chunk_length=1)
    features = extractor(np.ones(900, np.float32), sampling_rate=16000)["input_features"][0]
    rows = [{"input_features": features, "labels": [3] * n} for n in (1, 2)]
    batch = DataCollatorWithExtraFields(extractor)(rows)
    assert torch.equal(batch["input_features"][1], torch.from_numpy(features))
    assert batch["labels"].tolist() == [[3, -100], [3, 3]]


def test_bert_question_answering_with_left_padding(stock):
    tokenizer = copy.copy(stock)
    tokenizer.padding_side = "left"
    rows = [
        {**tokenizer("在", text), "start_positions": 3, "end_positions": 4}
        for text in ("重庆", "银行行长在重庆")
    ]
    rows = [row | {"position_ids": [*range(len(row["input_ids"]))]} for row in rows]
    together, alone, _ = run(t.BertForQuestionAnswering(t.BertConfig(**TINY)), tokenizer, rows)
    starts = DataCollatorWithExtraFields(tokenizer, pad_to_multiple_of=8)(rows)["start_positions"]
    torch.testing.assert_close(together.start_logits[0, starts[0]], alone.start_logits[0, 2 + 3])


def test_predicting_rows_without_labels(stock, tmp_path):
    trainer = t.Trainer(
        t.BertForSequenceClassification(t.BertConfig(**TINY)),
        t.TrainingArguments(tmp_path, use_cpu=True),
        data_collator=DataCollatorWithExtraFields(stock),
    )
    rows = [{**stock(text), "label": None} for text in samples.SENTENCES]
    assert trainer.predict(rows).predictions.shape == (len(rows), 2)
