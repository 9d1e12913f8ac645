"""The models and collators under `Trainer` and in pipelines."""

import pytest
import transformers
from datasets import Dataset

import extra_tokenizers
from extra_tokenizers import (
    ChineseBertTokenizer,
    DataCollatorForPinyinMaskedLM,
    DataCollatorWithExtraFields,
    encode_dataset,
)
from extra_tokenizers.chinesebert.tasks import MODELS
from tests.support.samples import SENTENCES

torch = pytest.importorskip("torch", reason="needs the train extra")


@pytest.fixture
def make_trainer(model_folder, bert, tmp_path):
    def make(task="SequenceClassification", collator=DataCollatorWithExtraFields, **settings):
        transformers.set_seed(0)
        model = getattr(extra_tokenizers, f"ChineseBertFor{task}").from_pretrained(model_folder)
        columns = {"text": SENTENCES, "label": [len(text) % 2 for text in SENTENCES]}
        dataset = encode_dataset(Dataset.from_dict(columns), bert)
        defaults = {"max_steps": 4, "per_device_train_batch_size": 2, "use_cpu": True}
        return transformers.Trainer(
            model,
            transformers.TrainingArguments(tmp_path, **defaults | settings),
            data_collator=collator and collator(bert),
            train_dataset=dataset,
            eval_dataset=dataset,
            processing_class=bert,
        )

    return make


def trained(trainer, **options):
    trainer.train(**options)
    return trainer.model.state_dict()


@pytest.mark.parametrize(
    "options",
    [{}, {"collator": None}, {"task": "MaskedLM", "collator": DataCollatorForPinyinMaskedLM}],
)
def test_the_pinyin_embedding_learns_under_the_defaults(make_trainer, options):
    trainer = make_trainer(**options)
    table = trainer.model.bert.embeddings.pinyin_embeddings.embedding.weight
    before = table.detach().clone()
    trainer.train()
    moved = (table != before).any(dim=1)
    assert moved[[1, 6, 14]].all()  # The symbols 1, a and i.
    assert not moved[27]  # No reading in these sentences has a v.
    assert trainer.evaluate()["eval_loss"] > 0


def test_strings_reach_the_model_only_if_unused_columns_are_kept(make_trainer):
    assert "text" not in next(iter(make_trainer().get_train_dataloader()))
    keeping = make_trainer(remove_unused_columns=False)
    torch.testing.assert_close(trained(keeping), trained(make_trainer()))
    assert set(next(iter(keeping.get_train_dataloader()))["text"]) <= set(SENTENCES)
    assert keeping.predict(keeping.eval_dataset).predictions.shape == (len(SENTENCES), 2)


def test_resuming_ends_where_an_unbroken_run_does(make_trainer, tmp_path, bert):
    whole = trained(make_trainer(save_steps=2))
    checkpoint = tmp_path / "checkpoint-2"
    resumed = trained(make_trainer(), resume_from_checkpoint=str(checkpoint))
    torch.testing.assert_close(resumed, whole)
    assert transformers.AutoTokenizer.from_pretrained(checkpoint)("银行") == bert("银行")


@pytest.mark.slow
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_dataloader_workers(make_trainer, start):
    previous = torch.multiprocessing.get_start_method(allow_none=True)
    torch.multiprocessing.set_start_method(start, force=True)
    try:
        with_workers = trained(make_trainer(dataloader_num_workers=2))
    finally:
        torch.multiprocessing.set_start_method(previous, force=True)
    torch.testing.assert_close(with_workers, trained(make_trainer()))


def scores(result):
    return [result["score"]] if isinstance(result, dict) else [s for r in result for s in scores(r)]


@pytest.mark.parametrize(
    ("task", "head", "options"),
    [
        ("fill-mask", "MaskedLM", {}),
        ("text-classification", "SequenceClassification", {}),
        ("token-classification", "TokenClassification", {"ignore_labels": []}),
    ],
)
def test_pipelines_score_alike_at_any_batch_size(model_folder, tmp_path, task, head, options):
    model = getattr(extra_tokenizers, f"ChineseBertFor{head}").from_pretrained(model_folder)
    tokenizer = ChineseBertTokenizer.from_pretrained(model_folder)
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    pipe = transformers.pipeline(task, str(tmp_path), device="cpu", **options)
    texts = [f"{text}[MASK]" for text in SENTENCES[:5]]
    alone = scores(pipe(texts, batch_size=1))
    assert scores(pipe(texts, batch_size=3)) == pytest.approx(alone, abs=1e-5)
    logits = model(**tokenizer(texts[0], return_tensors="pt")).logits[0]
    logits = logits if logits.dim() == 1 else logits[5 if task == "fill-mask" else 1]
    assert alone[0] == pytest.approx(logits.softmax(-1).max().item(), abs=1e-5)


class Tagger(extra_tokenizers.ChineseBertPreTrainedModel):
    """A head of one's own, whose `forward` does not name `pinyin_ids`."""

    def __init__(self, config):
        super().__init__(config)
        self.bert = extra_tokenizers.ChineseBertModel(config)
        self.post_init()

    def forward(self, input_ids, labels=None, **kwargs):
        return {"loss": self.bert(input_ids, **kwargs).pooler_output.square().mean()}


@pytest.mark.parametrize("name", [*[name for name in MODELS if "For" in name], "Tagger"])
def test_gradient_accumulation_changes_nothing(model_folder, bert, tmp_path, name):
    def row(text):
        encoded = dict(bert([text] * 2, SENTENCES[:2]) if name.endswith("Choice") else bert(text))
        if name.endswith("Answering"):
            return encoded | {"start_positions": 1, "end_positions": 2}
        # Each row has another number of labels, and one has none.
        tags = [len(text) % 2 if text != "我喜欢猫" else -100] * len(encoded["input_ids"])
        return encoded | {"labels": tags if name.endswith(("LM", "TokenClassification")) else 1}

    def step(size):
        transformers.set_seed(0)
        steady = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
        model = getattr(extra_tokenizers, name, Tagger).from_pretrained(model_folder, **steady)
        settings = transformers.TrainingArguments(
            tmp_path,
            max_steps=1,
            logging_steps=1,
            per_device_train_batch_size=size,
            gradient_accumulation_steps=8 // size,
            remove_unused_columns=False,
            save_strategy="no",
            use_cpu=True,
        )
        # One width for all, since BERT's answer span has a softmax over the padding too.
        collator = DataCollatorWithExtraFields(bert, "max_length", 24)
        rows = [*map(row, [*SENTENCES, "猫"])]
        trainer = transformers.Trainer(model, settings, collator, rows)
        trainer.train()
        return [trainer.state.log_history[0][key] for key in ("loss", "grad_norm")]

    assert step(2) == pytest.approx(step(8), abs=2e-4, rel=1e-4) == step(1)


class BertHead(extra_tokenizers.ChineseBertPreTrainedModel):
    """A head that was written for BERT and transformers 4, and never mentions pinyin."""

    def __init__(self, config):
        super().__init__(config)
        self.bert = extra_tokenizers.ChineseBertModel(config)
        self.init_weights()

    def forward(self, input_ids, attention_mask, labels):
        return {"loss": self.bert(input_ids, attention_mask).pooler_output.square().mean()}


class PinyinHead(BertHead):
    def forward(self, input_ids, pinyin_ids, attention_mask, labels):
        pooled = self.bert(input_ids, pinyin_ids, attention_mask).pooler_output
        return {"loss": pooled.square().mean()}


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_run_that_never_mentions_pinyin_equals_one_that_does(make_trainer, model_folder):
    bert = ChineseBertTokenizer.from_pretrained(model_folder)
    usual = make_trainer(dataloader_pin_memory=False)
    texts = Dataset.from_dict({"text": SENTENCES, "label": [0] * len(SENTENCES)})
    weights = []
    for head, with_pinyin in ((BertHead, False), (PinyinHead, True)):
        rows = encode_dataset(texts, bert, return_pinyin_ids=with_pinyin)
        assert ("pinyin_ids" in rows.column_names) == with_pinyin
        model = head.from_pretrained(model_folder)
        weights.append(trained(transformers.Trainer(model, usual.args, usual.data_collator, rows)))
    torch.testing.assert_close(*weights)


def test_a_checkpoint_keeps_the_reading_without_a_tokenizer(make_trainer, model_folder, tmp_path):
    usual = make_trainer(save_steps=2)
    alone = ChineseBertTokenizer.from_pretrained(model_folder, context="none")
    usual.model.set_tokenizer(alone)
    rows = [{"input_ids": alone.encode("银行"), "label": 1}] * 4
    trainer = transformers.Trainer(usual.model, usual.args, train_dataset=rows)
    trainer.train()
    trainer.train(resume_from_checkpoint=str(tmp_path / "checkpoint-2"))
    batch = alone("银行", return_tensors="pt")
    for model in (
        trainer.model.eval(),
        transformers.AutoModel.from_pretrained(tmp_path / "checkpoint-2"),
    ):
        torch.testing.assert_close(model(batch["input_ids"])[0], model(**batch)[0])


@pytest.mark.slow
def test_it_trains_under_fsdp(model_folder, bert, tmp_path):
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    load = extra_tokenizers.ChineseBertForSequenceClassification.from_pretrained
    plain, sharded = load(model_folder), load(model_folder)
    batch = {**bert(SENTENCES[:2], padding=True, return_tensors="pt"), "labels": torch.arange(2)}
    sharded.load_state_dict(plain.state_dict())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLOO_SOCKET_IFNAME", "lo")
        store = (tmp_path / "store").as_uri()
        torch.distributed.init_process_group("gloo", store, world_size=1, rank=0)
    try:
        mesh = init_device_mesh("cpu", (1,))
        for module in [*sharded.modules()][::-1]:
            if type(module).__name__ in sharded._no_split_modules or module is sharded:
                fully_shard(module, mesh=mesh)
        for model in (plain, sharded):
            model(**batch).loss.backward()
        ours, theirs = (each.bert.embeddings.map_fc.weight.grad for each in (plain, sharded))
        torch.testing.assert_close(theirs.full_tensor(), ours)
    finally:
        torch.distributed.destroy_process_group()
