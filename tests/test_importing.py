"""What importing does, and what happens in a process that never imports us."""

import pytest

from tests.support.process import ROOT, WITHOUT_TORCH, python
from tests.support.samples import read_json

pytestmark = pytest.mark.slow


def test_a_saved_folder_is_ours_or_fails_loudly(kind, tokenizer, texts, tmp_path):
    tokenizer.save_pretrained(tmp_path / "saved")
    load = f"""
from transformers import AutoTokenizer
try:
    AutoTokenizer.from_pretrained("saved")
except ValueError as error:
    print("refused:", "trust_remote_code" in str(error))
tokenizer = AutoTokenizer.from_pretrained("saved", trust_remote_code=True)
print(type(tokenizer).__module__, tokenizer({texts!r}).data)
tokenizer.save_pretrained("again")
"""
    printed = python("-c", WITHOUT_TORCH + load, cwd=tmp_path).stdout
    assert "refused: True" in printed
    assert f"{type(tokenizer).__module__} {tokenizer(texts).data}" in printed

    template = ROOT / "hub_configs" / kind
    for folder in (tmp_path / "saved", tmp_path / "again"):
        (loader,) = folder.glob("*.py")
        assert loader.read_bytes() == (template / loader.name).read_bytes()
        settings = read_json(folder / "tokenizer_config.json")
        assert settings.items() >= read_json(template / "tokenizer_config.json").items()

    uninstalled = WITHOUT_TORCH + "sys.modules['extra_tokenizers'] = None" + load
    assert "not on PyPI" in python("-c", uninstalled, cwd=tmp_path, check=False).stderr


def test_nothing_else_is_patched_and_another_dallebart_config_is_kept(dalle_folder):
    code = f"""
import transformers as t

class Theirs(t.PreTrainedConfig):
    model_type = "dallebart"

def state():
    classes = t.BertTokenizer, t.RobertaTokenizer, t.DataCollatorWithPadding, t.BertConfig
    return [dict(vars(base)) for each in classes for base in each.__mro__]

t.AutoConfig.register("dallebart", Theirs)
before = state()
import extra_tokenizers
assert state() == before
assert not {{"tensorflow", "jax", "pypinyin", "datasets"}} & sys.modules.keys()
for auto in (t.AutoConfig, t.AutoTokenizer):
    print(type(auto.from_pretrained({str(dalle_folder)!r})).__name__)
"""
    assert python("-c", WITHOUT_TORCH + code).stdout.split() == ["Theirs", "DalleBartTokenizer"]


def test_without_torch_a_model_names_the_extra():
    code = "from extra_tokenizers import *\nfrom extra_tokenizers import ChineseBertModel"
    error = python("-c", WITHOUT_TORCH + code, check=False).stderr
    assert "ChineseBertModel needs torch, which comes with the 'train' extra" in error
