"""The corrector's default device and dtype. The processor's features and the GPU are mocks."""

import json

import pytest

from extra_tokenizers import SpellingCorrector
from tests.support.command import run

torch = pytest.importorskip("torch", reason="needs the train extra")


@pytest.fixture
def machine(monkeypatch):
    """Sets the hardware. The meta device, which holds no data, stands in for a GPU."""

    def set_hardware(*features, gpu=False):
        capabilities = {"avx2": True, "avx512_bf16": False} | dict.fromkeys(features, True)
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities, raising=False)
        monkeypatch.setattr(torch.accelerator, "is_available", lambda: gpu)
        if gpu:
            meta = torch.device("meta")
            monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: meta)

    return set_hardware


@pytest.fixture
def load(folders):
    return lambda **options: SpellingCorrector.from_pretrained(folders / "bert", **options)


@pytest.mark.parametrize(
    ("feature", "expected"),
    [
        ("avx512_bf16", torch.bfloat16),
        ("amx_bf16", torch.bfloat16),
        ("bf16", torch.bfloat16),
        ("avx512_f", torch.float32),
    ],
)
def test_bfloat16_is_the_default_where_the_processor_has_it(machine, load, feature, expected):
    machine(feature)
    assert load().model.dtype == expected


def test_a_torch_that_cannot_tell_keeps_the_weights_dtype(machine, load, monkeypatch):
    machine("avx512_bf16")
    monkeypatch.delattr(torch.cpu, "get_capabilities")
    assert load().model.dtype == torch.float32


@pytest.mark.parametrize(
    "options", [{"dtype": "float32"}, {"dtype": "auto"}, {"torch_dtype": torch.float32}]
)
def test_dtype_overrides_the_default(machine, load, options):
    machine("avx512_bf16")
    assert load(**options).model.dtype == torch.float32


def test_a_gpu_is_the_default(machine, load):
    machine(gpu=True)
    assert load().model.device.type == "meta"


def test_the_processors_bfloat16_says_nothing_of_a_gpu(machine, load):
    machine("avx512_bf16", gpu=True)
    assert load().model.dtype == torch.float32


@pytest.mark.parametrize("option", ["device", "device_map"])
def test_a_given_device_overrides_the_default(machine, load, option):
    machine(gpu=True)
    assert load(**{option: "cpu"}).model.device.type == "cpu"


def test_the_cpu_beside_a_gpu_gets_bfloat16(machine, load):
    machine("avx512_bf16", gpu=True)
    assert load(device=torch.device("cpu")).model.dtype == torch.bfloat16


def test_a_model_that_the_user_has_loaded_stays_where_it_is(machine, load):
    loaded = load(device="cpu")
    machine(gpu=True)
    assert SpellingCorrector(loaded.model, loaded.tokenizer).model.device.type == "cpu"


@pytest.mark.parametrize("name", ["bert", "chinesebert"])
def test_the_command_has_the_same_default(machine, folders, tmp_path, name):
    machine("avx512_bf16")
    (tmp_path / "a.txt").write_bytes("我很高心".encode())
    command = ["correct", "--model", folders / name, "--json", tmp_path / "a.txt"]
    by_default = json.loads(run(*command).stdout)
    assert by_default["text"] == "我很高兴"
    assert by_default == json.loads(run(*command, "--dtype", "bfloat16").stdout)
    assert by_default != json.loads(run(*command, "--dtype", "float32").stdout)
