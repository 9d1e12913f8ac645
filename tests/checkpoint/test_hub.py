"""Loading from, and pushing to, the Hub."""

import pickle

import pytest
from transformers import AutoTokenizer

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
