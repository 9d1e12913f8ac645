"""Each of the Hub's options, through each way of loading, does what it does for plain BERT."""

import shutil
from pathlib import Path

import pytest
import transformers
from huggingface_hub import constants

import extra_tokenizers as ours
from extra_tokenizers.checkpoint.hub_options import HubOptions
from tests.support import samples
from tests.support.pinyin_seen import syllables_read_by
from tests.support.process import ROOT

torch = pytest.importorskip("torch", reason="needs the train extra")

OPTIONS = {
    "cache_dir": "own-cache",
    "force_download": True,
    "local_files_only": True,
    "proxies": {},
    "revision": "v1",
    "subfolder": "inner",
    "token": "secret",
}
# The class for BERT, the class for ChineseBERT, and whether an adapter is loaded.
WAYS = {
    "AutoConfig": ("AutoConfig", "AutoConfig", False),
    "AutoTokenizer": ("AutoTokenizer", "AutoTokenizer", False),
    "named tokenizer": ("BertTokenizer", "ChineseBertTokenizer", False),
    "AutoModel": ("AutoModel", "AutoModel", False),
    "named model": ("BertModel", "ChineseBertModel", False),
    "adapter by AutoModel": ("AutoModel", "AutoModel", True),
    "adapter by named model": ("BertModel", "ChineseBertModel", True),
}
MAY_FAIL_FOR_BERT = [("adapter by AutoModel", "subfolder"), ("named model", "token")]


def test_the_sweep_has_every_option():
    assert OPTIONS.keys() == HubOptions.__annotations__.keys()


@pytest.fixture(scope="module")
def root(model_folder, tmp_path_factory):
    """BERT, and a ChineseBERT whose reading is in `pinyin_reading.json` alone."""
    root = tmp_path_factory.mktemp("repositories")
    config = transformers.BertConfig(**samples.bert_config() | {"architectures": None})
    transformers.BertModel(config).save_pretrained(root / "bert")
    model = ours.ChineseBertModel.from_pretrained(model_folder)
    phrases = {"银行": "yin1 xing1"}
    model.set_tokenizer(ours.ChineseBertTokenizer.from_pretrained(model_folder, phrases=phrases))
    model.save_pretrained(root / "chinesebert")
    for family in ("bert", "chinesebert"):
        transformers.BertTokenizer.from_pretrained(model_folder).save_pretrained(root / family)
    return root


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def adapter_files(root, family, tmp_path):
    peft = pytest.importorskip("peft")
    model = transformers.AutoModel.from_pretrained(root / family)
    peft.get_peft_model(model, peft.LoraConfig(target_modules=["query"])).save_pretrained(tmp_path)
    samples.update_json(tmp_path / "adapter_config.json", base_model_name_or_path=f"a/{family}")
    return files_of(tmp_path)


def publish(hub, name, files, option, is_base=False):
    """Publish so that loading fails without the option. An adapter's base is in both places."""
    usual = files if is_base or option not in ("revision", "subfolder") else {}
    inner = {f"inner/{key}": files[key] for key in files} if option == "subfolder" else {}
    hub.commit(name, usual | inner)
    if option == "revision":
        hub.commit(name, files, "v1")
    hub.tokens[name] = "secret" if option == "token" else None


def load_and_watch(hub, load, name, option):
    """Return what was loaded, and the traces that loading has left."""
    cache = Path(constants.HF_HUB_CACHE)
    if option in ("local_files_only", "force_download"):
        load(name)
    if option == "force_download":
        for weights in [*cache.rglob("*.safetensors"), *cache.rglob("*.onnx")]:
            weights.resolve().chmod(0o644)
            weights.write_bytes(b"damaged")
    cached = set(cache.glob("*/snapshots/*/*"))
    hub.requests.clear()
    loaded = load(name, **{option: OPTIONS[option]})
    return loaded, {
        "asks the Hub": bool(hub.requests),
        "fills the default cache": set(cache.glob("*/snapshots/*/*")) != cached,
    }


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize(
    "way", [pytest.param(way, marks=[pytest.mark.integrations] * WAYS[way][2]) for way in WAYS]
)
def test_an_option_does_what_it_does_for_bert(root, bert, hub, tmp_path, monkeypatch, way, option):
    monkeypatch.chdir(tmp_path)
    *class_names, is_adapter = WAYS[way]
    traces = {}
    for family, class_name in zip(("bert", "chinesebert"), class_names, strict=True):
        name = f"a/{family}"
        publish(hub, name, files_of(root / family), option, is_base=is_adapter)
        if is_adapter:
            name = f"a/{family}-adapter"
            publish(hub, name, adapter_files(root, family, tmp_path / family), option)
        load = (
            getattr(transformers, class_name, None) or getattr(ours, class_name)
        ).from_pretrained
        try:
            loaded, traces[family] = load_and_watch(hub, load, name, option)
        except (OSError, ValueError):
            if family == "bert" and (way, option) in MAY_FAIL_FOR_BERT:
                pytest.skip("this transformers loses the option for BERT too")
            raise
    assert traces["chinesebert"] == traces["bert"]
    if isinstance(loaded, transformers.PreTrainedModel):
        assert syllables_read_by(loaded, bert, "银行") == "yin1 xing1"
    elif way.endswith("okenizer"):
        assert loaded.transcribe("银行") == ["yin1", "xing1"]


@pytest.mark.parametrize("option", OPTIONS)
def test_so_does_an_export(root, hub, tmp_path, monkeypatch, option):
    pytest.importorskip("onnxruntime")
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(ROOT / "tests/fixtures/saved-0.6.0/export.tar.xz")
    names = ("config.json", "onnx/model.onnx")
    publish(hub, "a/export", {name: Path("export", name).read_bytes() for name in names}, option)
    publish(hub, "a/bert", files_of(root / "bert"), option)
    _, expected = load_and_watch(hub, transformers.AutoModel.from_pretrained, "a/bert", option)
    _, traces = load_and_watch(hub, ours.ExportedModel.from_pretrained, "a/export", option)
    assert traces == expected


THEIR_CODE = """
from transformers import BertModel
class Model(BertModel):
    revision = {!r}
"""


@pytest.mark.slow  # Not repeated: older releases of transformers register such code for good.
@pytest.mark.parametrize("auto_name", ["AutoModel", "AutoModelForPreTraining"])
@pytest.mark.parametrize("is_config_given", [False, True], ids=["alone", "with its config"])
def test_code_revision_pins_a_repositorys_code(
    model_folder, hub, tmp_path, monkeypatch, auto_name, is_config_given
):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path))
    folder = samples.write_weights(samples.write_chinesebert(tmp_path / "repository"))
    samples.update_json(folder / "config.json", auto_map={auto_name: "theirs.Model"})
    for revision in ("main", "v1"):
        (folder / "theirs.py").write_text(THEIR_CODE.format(revision))
        hub.publish("someone/model", folder, revision)
    options = {"trust_remote_code": True, "code_revision": "v1"}
    if is_config_given:  # As `pipeline` does it.
        options["config"] = transformers.AutoConfig.from_pretrained("someone/model", **options)
    model = getattr(transformers, auto_name).from_pretrained("someone/model", **options)
    assert model.revision == "v1"
