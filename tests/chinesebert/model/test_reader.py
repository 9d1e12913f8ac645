"""Without `pinyin_ids`, a model reads them from `input_ids` as its tokenizer does."""

import copy
import pickle
from functools import cache

import pytest
import transformers
from hypothesis import given, strategies as st

import extra_tokenizers as ours
from extra_tokenizers import ChineseBertConfig, ChineseBertTokenizer
from extra_tokenizers.chinesebert.tasks import MODELS
from tests.support import reference, samples
from tests.support.pinyin_seen import pinyin_read_by
from tests.support.process import python
from tests.support.samples import SENTENCES

torch = pytest.importorskip("torch", reason="needs the train extra")

# Phrases, prefixes of phrases, traditional forms, and a character without a reading.
PIECES = """银行 行长 重庆 值得 值得一 值得一看 离不了了 了 单老师 銀行 音樂 乾 乾隆
不得不 长 一 兙 〇 ， ok a〇 [MASK]"""
PIECES = [*PIECES.split(), " ", "\u3000"]
PHRASES = {
    "单老师": "shan4 lao3 shi1",
    "老师长": "lao1 shi2 chang3",
    "了": "liao3",
    "銀行": "yin1 xing1",
    "音乐": "yin4 le4",
}
ADDED = ["银行", "得一", "ok了长", "\u3000"]
SETTINGS = {"context": "none", "phrases": {"重庆": "zhong4 qing1"}}


@pytest.fixture
def bert(model_folder):
    """The model's own tokenizer, whose tables spell one syllable otherwise than the default."""
    return ChineseBertTokenizer.from_pretrained(model_folder)


def bare_model(tokenizer, name="ChineseBertModel"):
    config = ChineseBertConfig(**samples.bert_config() | {"vocab_size": len(tokenizer)})
    return getattr(ours, name)(config).eval()


@cache
def tokenizer_and_model(readings, context, has_phrases, has_added):
    tokens = dict.fromkeys([*samples.wordpieces(), *"".join(PIECES).replace(" ", "")])
    tokenizer = ChineseBertTokenizer(
        {token: index for index, token in enumerate(tokens) if token != "隆"},
        readings=readings,
        context=context,
        phrases=PHRASES if has_phrases else None,
    )
    tokenizer.add_tokens(ADDED if has_added else [])
    model = bare_model(tokenizer)
    model.set_tokenizer(tokenizer)
    return tokenizer, model


TEXT = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@pytest.mark.parametrize("readings", ["chinesebert", "pypinyin"])
@pytest.mark.parametrize("context", ["exact", "loose", "none"])
@given(
    switches=st.tuples(st.booleans(), st.booleans()),
    pairs=st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=3),
    side=st.sampled_from(["left", "right"]),
    data=st.data(),
)
def test_it_equals_convert_ids_to_pinyin_ids(readings, context, switches, pairs, side, data):
    tokenizer, model = tokenizer_and_model(readings, context, *switches)
    batch = tokenizer(pairs, padding=True, padding_side=side, return_tensors="pt")
    ids, mask = batch["input_ids"], batch["attention_mask"]
    mask.view(-1)[data.draw(st.integers(0, mask.numel() - 1))] = 0
    expected = tokenizer.convert_ids_to_pinyin_ids(ids.masked_fill(mask == 0, -100))
    assert pinyin_read_by(model, ids, mask).equal(expected)


def test_real_texts(real_bert):
    texts = [record["text"] for record in reference.records("chinesebert-corpus.jsonl.gz")][::5]
    ids = real_bert(texts, padding=True, truncation=True, max_length=99, return_tensors="pt")
    model = bare_model(real_bert)
    model.set_tokenizer(real_bert)
    read = model.embeddings.reader(ids["input_ids"])
    assert read.equal(real_bert.convert_ids_to_pinyin_ids(ids["input_ids"]))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("way", ["by name", "BERT's order", "the authors' order", "empty"])
def test_every_model_needs_only_ids(model_folder, bert, name, way):
    model = getattr(ours, name).from_pretrained(model_folder)
    batch = bert(SENTENCES[:2], SENTENCES[2:4], padding=True, return_tensors="pt")
    batch = {key: value[None] if "Choice" in name else value for key, value in batch.items()}
    ids, types, mask, pinyin = batch.values()
    output = {
        "by name": lambda: model(input_ids=ids, token_type_ids=types, attention_mask=mask),
        "BERT's order": lambda: model(ids, mask, types),
        "the authors' order": lambda: model(ids, pinyin, mask, types),
        "empty": lambda: model(ids, mask, token_type_ids=types, pinyin_ids=torch.tensor([])),
    }[way]()
    assert output[0].equal(model(**batch)[0])


def test_a_second_argument_of_none_is_ambiguous(model_folder, bert):
    ids = bert("银行", return_tensors="pt")["input_ids"]
    with pytest.raises(TypeError, match="Pass the later arguments by name"):
        ours.ChineseBertModel.from_pretrained(model_folder)(ids, None, torch.ones_like(ids))


def test_inputs_embeds_beside_the_ids(model_folder, bert):
    model, batch = (
        ours.ChineseBertModel.from_pretrained(model_folder),
        bert("银行", return_tensors="pt"),
    )
    embeds = model.get_input_embeddings()(batch["input_ids"])
    assert model(batch["input_ids"], inputs_embeds=embeds)[0].equal(model(**batch)[0])


def saved_and_loaded(model, folder, **options):
    model.save_pretrained(folder)
    return transformers.AutoModel.from_pretrained(folder, **options)


JOURNEYS = {
    "saved": saved_and_loaded,
    "saved twice": lambda model, folder: saved_and_loaded(
        saved_and_loaded(model, folder / "a"), folder
    ),
    "offloaded": lambda model, folder: saved_and_loaded(
        model,
        folder,
        device_map={"embeddings": "disk", "encoder": "cpu", "pooler": "cpu"},
        offload_folder=folder / "offload",
    ),
    "copied": lambda model, _: copy.deepcopy(model),
    "pickled": lambda model, _: pickle.loads(pickle.dumps(model)),
    "cast": lambda model, _: model.to(torch.bfloat16),
    "emptied": lambda model, _: (model.embeddings.reader.to("meta").to_empty(device="cpu"), model)[
        1
    ],
}


@pytest.mark.parametrize("journey", JOURNEYS)
def test_the_settings_survive(model_folder, tmp_path, journey):
    tokenizer = ChineseBertTokenizer.from_pretrained(model_folder, **SETTINGS)
    model = ours.ChineseBertModel.from_pretrained(model_folder)
    model.set_tokenizer(tokenizer)
    batch = tokenizer("银行在重庆，弟弟的", return_tensors="pt")
    model = JOURNEYS[journey](model, tmp_path)
    assert pinyin_read_by(model, batch["input_ids"]).equal(batch["pinyin_ids"])


@pytest.mark.slow
def test_the_settings_are_pushed(model_folder, hub, tmp_path):
    push = f"""
from extra_tokenizers import ChineseBertModel
model = ChineseBertModel.from_pretrained({str(model_folder)!r})
model.save_pretrained("pushed", push_to_hub=True, repo_id="someone/model")
"""
    python("-c", push, cwd=tmp_path)  # transformers keeps the first Hub that it has pushed to.
    _, files = hub.repositories["someone/model"]["main"]
    assert "pinyin_reading.json" in files


def test_a_folders_tokenizer_decides(model_folder, tmp_path):
    tokenizer = ChineseBertTokenizer.from_pretrained(
        model_folder, mask_token="[unused7]", **SETTINGS
    )
    ours.ChineseBertModel.from_pretrained(model_folder).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    model, batch = (
        ours.ChineseBertModel.from_pretrained(tmp_path),
        tokenizer("银行", return_tensors="pt"),
    )
    assert pinyin_read_by(model, batch["input_ids"]).equal(batch["pinyin_ids"])
    assert model.config.mask_token_id == 7


@pytest.mark.parametrize("how", ["bare", "resized", "resized and saved", "no tokenizer"])
def test_a_vocabulary_is_never_guessed(model_folder, bert, tmp_path, how):
    model = bare_model(bert)
    if how.startswith("resized"):
        model = ours.ChineseBertModel.from_pretrained(model_folder)
        model.resize_token_embeddings(len(bert) + 1, mean_resizing=False)
    if how == "resized and saved":
        bert.save_pretrained(tmp_path)
    if how in ("resized and saved", "no tokenizer"):
        model = saved_and_loaded(model, tmp_path)
    batch = bert("银行", return_tensors="pt")
    with pytest.raises(ValueError, match=r"model\.set_tokenizer\(tokenizer\)"):
        model(batch["input_ids"])
    model.set_tokenizer(bert)
    assert model(batch["input_ids"])[0].equal(model(**batch)[0])


@pytest.mark.parametrize("decay", [0.9, 0.999, 0.9999])
def test_averaging_the_buffers_leaves_the_reading_alone(model_folder, bert, decay):
    from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

    model = ours.ChineseBertModel.from_pretrained(model_folder)
    averaged = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    for _ in range(3):
        averaged.update_parameters(model)
    batch = bert(SENTENCES, padding=True, return_tensors="pt")
    assert pinyin_read_by(averaged.module, batch["input_ids"]).equal(batch["pinyin_ids"])


class Results(torch.overrides.TorchFunctionMode):
    """Collects every tensor that is computed."""

    def __init__(self):
        super().__init__()
        self.tensors = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if isinstance(result, torch.Tensor):
            self.tensors.append(result)
        return result


def computed_while_reading(tokenizer, model):
    ids = tokenizer(SENTENCES, padding=True, return_tensors="pt")["input_ids"]
    with Results() as results:
        model.embeddings.reader(ids)
    return results.tensors


def test_every_value_is_small_enough_for_any_runtime():
    tensors = computed_while_reading(*tokenizer_and_model("chinesebert", "loose", True, True))
    assert max(int(tensor.long().abs().max()) for tensor in tensors) < 2**20


def test_a_long_added_token_does_not_add_to_the_work(bert):
    def work():
        model = bare_model(bert)
        model.set_tokenizer(bert)
        return sum(tensor.numel() for tensor in computed_while_reading(bert, model))

    before = work()
    bert.add_tokens("银行" * 20)
    assert work() < 1.5 * before


def test_a_long_added_token_is_read_through(bert):
    bert.add_tokens("银" + "行长" * 20 + "银")
    model = bare_model(bert)
    model.set_tokenizer(bert)
    batch = bert("银" + "行长" * 20 + "银行", return_tensors="pt")
    assert pinyin_read_by(model, batch["input_ids"])[0].tolist() == samples.rows("_ _ hang2 _")


def test_a_decoder_is_not_shown_later_tokens(model_folder):
    with pytest.raises(ValueError, match="A decoder needs pinyin_ids"):
        ours.ChineseBertModel.from_pretrained(model_folder, is_decoder=True)(torch.tensor([[5]]))


@pytest.mark.parametrize("context", ["exact", "loose"])
def test_it_compiles_whole_and_exports(context):
    tokenizer, model = tokenizer_and_model("chinesebert", context, True, context == "loose")
    example, other = (
        tokenizer(some, padding=True, return_tensors="pt")
        for some in (SENTENCES[:2], SENTENCES[1:])
    )
    inputs = example["input_ids"], example["attention_mask"]
    compiled = torch.compile(model, backend="eager", fullgraph=True)
    torch.testing.assert_close(compiled(*inputs)[0], model(*inputs)[0])
    sizes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    program = torch.export.export(model, inputs, dynamic_shapes=[sizes, sizes]).module()
    inputs = other["input_ids"], other["attention_mask"]
    torch.testing.assert_close(program(*inputs)[0], model(*inputs)[0])


class OwnHead(ours.ChineseBertPreTrainedModel):
    def __init__(self, config, scale=1.0):
        super().__init__(config)
        self.bert = ours.ChineseBertModel(config)
        self.temperature = torch.nn.Parameter(torch.full([3], scale))
        self.register_buffer("class_weights", torch.tensor([2.0, 5.0]), persistent=False)
        self.gru = torch.nn.GRU(4, 4)
        self.post_init()


def test_an_own_head_gets_the_values_of_its_init(model_folder, tmp_path):
    model = OwnHead.from_pretrained(model_folder, scale=7.0)
    assert model.temperature.tolist() == [7.0] * 3
    assert 0.1 < model.gru.weight_hh_l0.abs().max() <= 0.5  # Uniform, within 1 / sqrt(4).
    model.save_pretrained(tmp_path)
    again = OwnHead.from_pretrained(tmp_path)
    assert again.temperature.tolist() == [7.0] * 3
    assert again.class_weights.tolist() == [2.0, 5.0]


@pytest.mark.parametrize("source", ["fixture", "the authors'"])
def test_the_authors_weights_load_strictly(model_folder, source):
    folder = model_folder if source == "fixture" else reference.path("chinesebert-tiny")
    model = ours.ChineseBertForMaskedLM.from_pretrained(folder)
    report = model.load_state_dict(torch.load(folder / "pytorch_model.bin"), strict=True)
    assert report.missing_keys == report.unexpected_keys == []


def test_num_classes_is_refused_by_its_right_name(model_folder):
    with pytest.raises(TypeError, match="Pass num_labels"):
        transformers.AutoModelForSequenceClassification.from_pretrained(model_folder, num_classes=5)
