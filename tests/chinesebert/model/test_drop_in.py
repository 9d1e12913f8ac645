"""Libraries that were written for BERT give what they would with explicit `pinyin_ids`."""

from contextlib import contextmanager

import pytest
import transformers

import extra_tokenizers as ours
from tests.support.samples import SENTENCES, bert_config

torch = pytest.importorskip("torch", reason="needs the train extra")
pytestmark = pytest.mark.integrations


@pytest.fixture
def bert(model_folder):
    """The model's own tokenizer, whose tables spell one syllable otherwise than the default."""
    return ours.ChineseBertTokenizer.from_pretrained(model_folder)


@pytest.fixture
def explicit_pinyin(bert):
    """Within it, every encoder is handed the pinyin that the tokenizer reads, or else zeros."""

    @contextmanager
    def explicit_pinyin(scale=1):
        def hand_over(module, inputs):
            if type(module).__name__ == "PinyinReader":
                seen.append(inputs[0])
            elif type(module).__name__ == "PinyinEmbeddings":
                return (scale * bert.convert_ids_to_pinyin_ids(seen.pop()),)

        seen = []
        with torch.nn.modules.module.register_module_forward_pre_hook(hand_over):
            yield

    return explicit_pinyin


@pytest.fixture
def check(explicit_pinyin):
    def check(job):
        def run():
            transformers.set_seed(0)
            return job()

        result = run()
        with explicit_pinyin():
            torch.testing.assert_close(run(), result, rtol=0, atol=0)
        with explicit_pinyin(scale=0):
            assert not run().equal(result)

    return check


def test_bert_score(model_folder, check):
    bert_score = pytest.importorskip("bert_score")
    options = {"model_type": str(model_folder), "num_layers": 1}
    check(lambda: bert_score.score(SENTENCES[:3], SENTENCES[3:6], **options)[2])


def test_captum(model_folder, bert, check):
    attribution = pytest.importorskip("captum.attr")
    model = ours.ChineseBertForSequenceClassification.from_pretrained(model_folder)
    ids = bert(SENTENCES[1], return_tensors="pt")["input_ids"]
    method = attribution.LayerIntegratedGradients(
        lambda ids: model(ids).logits, model.bert.embeddings
    )
    check(lambda: method.attribute(ids, torch.zeros_like(ids), target=1, n_steps=4))


def test_setfit_with_its_differentiable_head(model_folder, check):
    setfit = pytest.importorskip("setfit")

    def fit():
        model = setfit.SetFitModel.from_pretrained(
            str(model_folder), use_differentiable_head=True, head_params={"out_features": 2}
        )
        rates = {"body_learning_rate": 0.01, "head_learning_rate": 0.01, "l2_weight": 0.01}
        model.fit(SENTENCES[:4], [0, 1, 0, 1], 1, batch_size=2, end_to_end=True, **rates)
        return model.model_head.linear.weight.detach()

    check(fit)


def test_an_encoder_decoder_trains_and_generates(model_folder, bert, tmp_path):
    settings = bert_config() | {
        "architectures": None,
        "is_decoder": True,
        "add_cross_attention": True,
    }
    transformers.BertLMHeadModel(transformers.BertConfig(**settings)).save_pretrained(tmp_path)
    model = transformers.EncoderDecoderModel.from_encoder_decoder_pretrained(
        str(model_folder), str(tmp_path)
    ).eval()
    for config in (model.config, model.generation_config):
        config.decoder_start_token_id, config.pad_token_id = bert.cls_token_id, 0
    batch = bert(SENTENCES[:2], padding=True, return_tensors="pt")
    ids, mask = batch["input_ids"], batch["attention_mask"]
    explicit = model.encoder(**batch)

    loss = model(ids, mask, labels=ids).loss
    assert loss == model(attention_mask=mask, encoder_outputs=explicit, labels=ids).loss
    loss.backward()
    assert model.encoder.embeddings.pinyin_embeddings.conv.weight.grad.any()
    options = {
        "attention_mask": mask,
        "max_new_tokens": 4,
        "output_logits": True,
        "return_dict_in_generate": True,
    }
    generated = model.generate(ids, **options).logits
    torch.testing.assert_close(
        generated, model.generate(encoder_outputs=explicit, **options).logits
    )
