import json
import os
import shutil
import signal

import pytest
import transformers
from rich.cells import cell_len

from extra_tokenizers import ChineseBertTokenizer, DalleBartTokenizer, __version__
from tests.support import reference, samples
from tests.support.command import refusal, run
from tests.support.process import ROOT, full_disk, needs_torch, python


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_help_and_version():
    assert run("--version").stdout == f"extra-tokenizers {__version__}\n"
    for command in ("convert", "correct", "show"):
        assert command in run("--help").stdout.split()
        assert f"{command} [OPTIONS]" in run(command, "--help").stdout


def test_show_pinyin(bert_folder):
    lines = run("show", bert_folder, "银行 ok[MASK]").stdout.splitlines()
    assert len({*map(cell_len, lines)}) == 1
    cells = [line.replace("│", " ").split() for line in lines]
    assert ["行", str(samples.wordpieces().index("行")), "hang2"] in cells
    assert ["[MASK]", "103"] in cells
    result = json.loads(run("show", bert_folder, "银行", "--json").stdout)
    assert result["tokens"] == ["[CLS]", "银", "行", "[SEP]"]
    assert result["pinyin"] == [None, "yin2", "hang2", None]


def test_show_a_caption_and_never_as_markup(tmp_path):
    folder = samples.write_dallebart(tmp_path)
    assert "normalized: ' a red fox'" in run("show", folder, "A Red Fox").stdout
    assert json.loads(run("show", folder, "A Fox", "--json").stdout)["normalized"] == " a fox"
    samples.update_json(folder / "config.json", normalize_text=False)
    assert "[bold]x[/red] :rocket:" in run("show", folder, "[bold]x[/red] :rocket:").stdout


def test_mistakes_give_one_line(hub, tmp_path, dalle_folder):
    (tmp_path / "empty").mkdir()
    assert "has neither vocab.txt" in refusal(run("show", tmp_path / "empty", "猫"))
    assert "neither a folder nor" in refusal(run("show", "someone/typo", "猫"))
    assert "max_text_chars" in refusal(run("show", dalle_folder, "a" * 10_001))
    samples.update_json(tmp_path / "empty/config.json", model_type="gpt2")
    assert "'gpt2' checkpoint" in refusal(run("convert", tmp_path / "empty", tmp_path / "out"))
    assert run("show").exit_code == 2


@needs_torch
@pytest.mark.parametrize("layout", ["original", "inline", "remote code", "hub", "the authors'"])
def test_convert_chinesebert(hub, tmp_path, layout):
    import torch
    from safetensors.torch import load_file

    source, dest = tmp_path / "source", tmp_path / "new folder" / "模型"
    if layout == "the authors'":
        source = reference.path("chinesebert-tiny")
    else:
        samples.write_weights(samples.write_chinesebert(source, layout))
    hub.publish("someone/model", source)
    before = contents(source)
    result = run("convert", "someone/model" if layout == "hub" else source, dest)
    assert (result.exit_code, contents(source)) == (0, before)
    assert "Writing the weights" in result.stderr

    weights = torch.load(source / "pytorch_model.bin")
    torch.testing.assert_close(load_file(dest / "model.safetensors"), dict(weights), atol=0, rtol=0)
    pipe = transformers.pipeline("fill-mask", str(dest), device="cpu")
    assert type(pipe.model).__name__ == "ChineseBertForMaskedLM"
    assert pipe.tokenizer("弟弟") == ChineseBertTokenizer.from_pretrained(source)("弟弟")
    assert len(pipe("我喜欢[MASK]")) == 5
    assert run("convert", dest, tmp_path / "again").exit_code == 0


@pytest.mark.slow
def test_a_converted_model_loads_without_our_import(model_folder, tmp_path):
    run("convert", model_folder, tmp_path / "converted")
    code = """
import transformers
try:
    transformers.AutoModel.from_pretrained("converted")
except ValueError as error:
    print("refused:", "trust_remote_code" in str(error))
pipe = transformers.pipeline("fill-mask", "converted", trust_remote_code=True)
print(type(pipe.model).__name__, type(pipe.tokenizer).__name__, len(pipe("我喜欢[MASK]")))
pipe.save_pretrained("again")
"""
    printed = python("-c", code, cwd=tmp_path).stdout
    assert "refused: True" in printed
    assert "ChineseBertForMaskedLM ChineseBertTokenizer 5" in printed
    assert [path.name for path in (tmp_path / "again").glob("*.py")] == ["load_chinesebert.py"]


def test_convert_a_tokenizer_alone(tokenizer_class, folder, texts, tmp_path):
    (tmp_path / "empty").mkdir()
    assert run("convert", folder, tmp_path / "empty").exit_code == 0
    expected = tokenizer_class.from_pretrained(folder)(texts)
    shutil.rmtree(folder)
    assert transformers.AutoTokenizer.from_pretrained(tmp_path / "empty")(texts) == expected


def test_convert_keeps_an_empty_folder(folder, tmp_path, monkeypatch):
    (dest := tmp_path / "shared").mkdir()
    dest.chmod(0o2770)
    before = dest.stat()
    monkeypatch.chdir(dest)
    with full_disk(100):
        assert run("convert", folder, ".").exit_code == 1
    assert not [*dest.iterdir()]
    assert run("convert", folder, ".").exit_code == 0
    assert (dest.stat().st_ino, dest.stat().st_mode) == (before.st_ino, before.st_mode)
    assert not [*dest.glob(".*")]
    assert run("show", ".", "猫").exit_code == 0


def test_convert_refuses_a_used_destination(folder, tmp_path):
    before = contents(tmp_path)
    assert "not an empty folder" in refusal(run("convert", folder, tmp_path))
    assert "not an empty folder" in refusal(run("convert", folder, folder / "config.json"))
    assert "inside the source" in refusal(run("convert", folder, folder / "inner"))
    assert contents(tmp_path) == before


@needs_torch
def test_convert_refuses_wrong_weights(tmp_path):
    import torch

    source = samples.write_chinesebert(tmp_path / "source")
    for weights, message in (
        ({"bert.pooler.dense.bias": torch.zeros(1)}, "is not ChineseBERT"),
        ({"code": tmp_path}, "other than plain tensors"),
    ):
        torch.save(weights, source / "pytorch_model.bin")
        assert message in refusal(run("convert", source, tmp_path / "dest"))
        assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_conversion_leaves_nothing(
    dalle_folder, tmp_path, monkeypatch, interruption
):
    save = DalleBartTokenizer.save_pretrained

    def save_then_stop(self, folder):
        save(self, folder)
        os.kill(os.getpid(), interruption)

    monkeypatch.setattr(DalleBartTokenizer, "save_pretrained", save_then_stop)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert run("convert", dalle_folder, tmp_path / "dest").exit_code != 0
    finally:
        signal.signal(signal.SIGINT, previous)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_converted_folder_serves_the_steps_of_transformers_scripts(model_folder, tmp_path):
    assert run("convert", model_folder, tmp_path / "converted").exit_code == 0
    script = ROOT / "tests/support/script_steps.py"
    printed = python(script, tmp_path / "converted", tmp_path / "output").stdout
    # The stock masking collator leaves the pinyin under each mask.
    expected = dict.fromkeys(("glue", "ner", "qa", "mlm, stock"), ["yin2", "hang2"])  # noqa: RUF024
    assert json.loads(printed.splitlines()[-1]) == expected | {"mlm": [None, None]}
