"""Loading from, and pushing to, the Hub."""

import pickle
import warnings

import huggingface_hub
import pytest
from huggingface_hub import hf_hub_download
from transformers import AutoTokenizer

from extra_tokenizers import ChineseBertTokenizer
from tests.support import samples
from tests.support.command import refusal, run
from tests.support.process import WITHOUT_TORCH, python
from tests.support.samples import update_json

TOKEN = "hf_not_a_real_token"


def test_a_token_is_used_but_never_kept(hub, kind, tokenizer, texts, tmp_path, capfd):
    tokenizer.save_pretrained(tmp_path / "source")
    # Without this file, transformers 5.6's AutoTokenizer drops the token, for any tokenizer.
    update_json(tmp_path / "source/config.json", model_type=kind)
    hub.publish("someone/private", tmp_path / "source", token=TOKEN)
    with pytest.raises(OSError, match="needs a token") as error:
        type(tokenizer).from_pretrained("someone/private", token=TOKEN + "_expired")
    for loader in (type(tokenizer), AutoTokenizer):
        loaded = loader.from_pretrained("someone/private", token=TOKEN)
        assert loaded(texts) == tokenizer(texts)
        loaded.save_pretrained(tmp_path / "saved")
        traces = [path.read_bytes() for path in (tmp_path / "saved").iterdir()]
        printed = repr(loaded), repr(vars(loaded)), str(error.value), *capfd.readouterr()
        for trace in (*traces, pickle.dumps(loaded), *map(str.encode, printed)):
            assert TOKEN.encode() not in trace


def test_a_token_under_its_old_name_is_not_saved(tokenizer_class, folder, tmp_path):
    with pytest.warns(UserWarning, match="no option 'use_auth_token'") as caught:
        tokenizer = tokenizer_class.from_pretrained(folder, use_auth_token=TOKEN)
    tokenizer.save_pretrained(tmp_path / "saved")
    traces = [path.read_bytes() for path in (tmp_path / "saved").iterdir()]
    for trace in (*traces, pickle.dumps(tokenizer), str(caught[0].message).encode()):
        assert TOKEN.encode() not in trace


def test_the_cache_serves_when_offline(hub, tokenizer_class, folder, texts):
    hub.publish("someone/model", folder)
    with pytest.raises(OSError, match="on the Hub or in its cache"):
        tokenizer_class.from_pretrained("someone/model", local_files_only=True)
    expected = tokenizer_class.from_pretrained("someone/model")(texts)
    hub.requests.clear()
    assert (
        tokenizer_class.from_pretrained("someone/model", local_files_only=True)(texts) == expected
    )
    assert not hub.requests


def test_a_wrong_name_or_revision_is_refused(hub, tokenizer_class, folder):
    hub.publish("someone/model", folder)
    for name, revision in (("someone/typo", None), ("someone/model", "v9"), ("./no/such", None)):
        with pytest.raises(OSError, match="neither a folder nor a Hub repository"):
            tokenizer_class.from_pretrained(name, revision=revision)


@pytest.mark.slow
def test_a_pushed_tokenizer_stands_alone(hub, tokenizer_class, folder, texts):
    name, expected = tokenizer_class.__name__, tokenizer_class.from_pretrained(folder)(texts)
    push = f"""
from extra_tokenizers import {name}
{name}.from_pretrained({str(folder)!r}).push_to_hub("someone/pushed", token={TOKEN!r})
"""
    pull = f"""
from transformers import AutoTokenizer
print(AutoTokenizer.from_pretrained("someone/pushed", trust_remote_code=True)({texts!r}).data)
"""
    python("-c", WITHOUT_TORCH + push)
    assert python("-c", WITHOUT_TORCH + pull).stdout.strip() == str(expected.data)


def cache(hub, folder, *, but=()):
    """Publish a folder, and download its files one by one, which leaves no mark of absent ones."""
    hub.publish("someone/model", folder)
    for name in hub.repositories["someone/model"]["main"][1].keys() - {*but}:
        hf_hub_download("someone/model", name)


@pytest.mark.parametrize("layout", ["saved", "original", "inline"])
def test_a_load_that_was_cut_short_is_not_finished_offline(hub, tmp_path, layout):
    folder = samples.write_chinesebert(tmp_path / "source", layout)
    if layout == "saved":
        tokenizer = ChineseBertTokenizer.from_pretrained(folder, phrases={"猫": "miao1"})
        tokenizer.save_pretrained(folder := tmp_path / "saved")
    hub.publish("someone/model", folder)
    for index, path in enumerate(sorted(folder.rglob("*.json"))):
        if path.name == "config.json":
            continue
        hub.failures, where = {path.name: 429}, {"cache_dir": tmp_path / str(index)}
        with pytest.raises(OSError, match="429"):
            ChineseBertTokenizer.from_pretrained("someone/model", **where)
        with pytest.raises(OSError, match="does not know whether it exists"):
            ChineseBertTokenizer.from_pretrained("someone/model", local_files_only=True, **where)


@pytest.mark.parametrize("missing", ["tokenizer_config.json", "tokenizer.json"])
@pytest.mark.parametrize("offline", [True, False])
def test_a_file_that_was_never_fetched_is_not_absent(hub, tokenizer, tmp_path, missing, offline):
    tokenizer.save_pretrained(tmp_path / "saved")
    cache(hub, tmp_path / "saved", but=[missing])
    hub.failures = {"": 503}
    with pytest.raises(OSError, match="does not know whether it exists"):
        type(tokenizer).from_pretrained("someone/model", local_files_only=offline)


@pytest.mark.parametrize("offline", [True, False])
def test_a_whole_cache_serves_without_the_hub(hub, tokenizer_class, folder, texts, offline):
    expected = tokenizer_class.from_pretrained(folder)
    cache(hub, folder)
    hub.failures = {"": 503}
    with pytest.warns(UserWarning, match="does not know whether it has .*tokenizer.json"):
        loaded = tokenizer_class.from_pretrained("someone/model", local_files_only=offline)
    assert loaded(texts) == expected(texts)

    hub.failures = {}
    expected.save_pretrained(folder.with_name("saved"))
    cache(hub, folder.with_name("saved"))
    hub.failures = {"": 503}
    with warnings.catch_warnings(action="error"):  # Our own saves say which files they have.
        loaded = tokenizer_class.from_pretrained("someone/model", local_files_only=offline)
    assert loaded(texts) == expected(texts)


@pytest.mark.parametrize(
    ("status", "cause"), [(429, "rate of requests"), (503, "unavailable"), (403, "is gated")]
)
def test_each_failure_is_called_by_its_name(hub, tokenizer_class, folder, status, cause):
    hub.publish("someone/model", folder)
    hub.failures = {"": status}
    with pytest.raises(OSError, match=cause) as error:
        tokenizer_class.from_pretrained("someone/model")
    assert "private" not in str(error.value)


@pytest.mark.slow
def test_saving_with_a_push_sends_the_loader(hub, bert_folder, tmp_path):
    push = f"""
from extra_tokenizers import *
for each in ChineseBertConfig(), ChineseBertTokenizer.from_pretrained({str(bert_folder)!r}):
    name = type(each).__name__
    each.save_pretrained(name, push_to_hub=True, repo_id="someone/" + name, token={TOKEN!r})
"""
    python("-c", WITHOUT_TORCH + push, cwd=tmp_path)
    for name in ("ChineseBertConfig", "ChineseBertTokenizer"):
        pushed = hub.repositories[f"someone/{name}"]["main"][1]
        assert pushed == {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}
        assert "load_chinesebert.py" in pushed


@pytest.mark.skipif(not hasattr(huggingface_hub, "resolve_revision"), reason="needs a newer Hub")
def test_a_resolved_revision_stays_pinned_offline(hub, tokenizer_class, folder):
    hub.publish("someone/model", folder)
    revision = huggingface_hub.resolve_revision("someone/model")
    assert (
        tokenizer_class.from_pretrained("someone/model", revision=revision).padding_side == "right"
    )
    update_json(folder / "tokenizer_config.json", padding_side="left")
    hub.publish("someone/model", folder)
    assert tokenizer_class.from_pretrained("someone/model").padding_side == "left"
    pinned = tokenizer_class.from_pretrained(
        "someone/model", revision=revision, local_files_only=True
    )
    assert pinned.padding_side == "right"


@pytest.mark.skipif(not hasattr(huggingface_hub, "resolve_revision"), reason="needs a newer Hub")
def test_another_repositorys_revision_is_resolved_again(hub, tokenizer_class, folder):
    hub.publish("someone/other", folder, "v1")
    revision = huggingface_hub.resolve_revision("someone/other", revision="v1")
    hub.publish("someone/model", folder)
    with pytest.raises(OSError, match="neither a folder nor a Hub repository and revision"):
        tokenizer_class.from_pretrained("someone/model", revision=revision)
    update_json(folder / "tokenizer_config.json", padding_side="left")
    hub.publish("someone/model", folder, "v1")
    for offline in (False, True):
        options = {"revision": revision, "local_files_only": offline}
        assert tokenizer_class.from_pretrained("someone/model", **options).padding_side == "left"


@pytest.mark.filterwarnings("error:.*does not know")
@pytest.mark.parametrize("with_backend", [False, True])
def test_a_snapshot_knows_what_it_lacks(hub, tokenizer_class, folder, monkeypatch, with_backend):
    (folder / "tokenizer_config.json").unlink(missing_ok=True)
    expected = tokenizer_class.from_pretrained(folder)
    if with_backend:
        expected.backend_tokenizer.save(str(folder / "tokenizer.json"))
    hub.publish("someone/model", folder)
    huggingface_hub.snapshot_download("someone/model")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert tokenizer_class.from_pretrained("someone/model")("a 猫") == expected("a 猫")
    assert run("show", "someone/model", "猫").exit_code == 0
    assert run("convert", "someone/model", folder.with_name("converted")).exit_code == 0


def test_a_cache_under_the_home_folder(hub, tokenizer_class, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    hub.publish("someone/model", folder)
    online, offline = (
        tokenizer_class.from_pretrained("someone/model", cache_dir="~/c", local_files_only=each)
        for each in (False, True)
    )
    assert online("a 猫") == offline("a 猫")


def test_a_broken_download_is_an_os_error(hub, tokenizer_class, folder):
    hub.publish("someone/model", folder)
    hub.cut_off = "config.json"
    with pytest.raises(OSError, match=r"Could not get .*config\.json"):
        tokenizer_class.from_pretrained("someone/model")
    assert "Could not get" in refusal(run("show", "someone/model", "猫"))
    hub.cut_off = None
    tokenizer_class.from_pretrained("someone/model")
    hub.failures = {"": 503}
    with pytest.raises(OSError, match="unavailable"):
        tokenizer_class.from_pretrained("someone/model", force_download=True)
