import os
import shutil
import subprocess
import threading
import time
from types import SimpleNamespace

import datasets
import pytest
from huggingface_hub import constants
from hypothesis import HealthCheck, settings

from extra_tokenizers import ChineseBertTokenizer, DalleBartTokenizer
from tests.support import reference, samples, speller
from tests.support.hub import Hub

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", 200)),
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.filter_too_much],
)
settings.load_profile("seeded")
CLASSES = {"chinesebert": ChineseBertTokenizer, "dallebart": DalleBartTokenizer}


@pytest.fixture(scope="session", autouse=True)
def _own_caches(tmp_path_factory):
    """A run neither reuses nor leaves behind datasets or remote code."""
    folder = tmp_path_factory.mktemp("caches")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_DATASETS_CACHE", str(folder / "datasets"))
        patch.setenv("HF_MODULES_CACHE", str(folder / "modules"))
        patch.setattr(datasets.config, "HF_DATASETS_CACHE", folder / "datasets")
        patch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
        patch.setenv("HF_UPDATE_DOWNLOAD_COUNTS", "0")
        # Otherwise loading .bin weights from a repository asks the Hub to convert them.
        patch.setenv("DISABLE_SAFETENSORS_CONVERSION", "1")
        yield


@pytest.fixture(scope="session")
def bert_folder(tmp_path_factory):
    return samples.write_chinesebert(tmp_path_factory.mktemp("bert"), "bare")


@pytest.fixture(scope="session")
def bert(bert_folder):
    return ChineseBertTokenizer.from_pretrained(bert_folder)


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    pytest.importorskip("torch", reason="needs the train extra")
    return samples.write_weights(samples.write_chinesebert(tmp_path_factory.mktemp("model")))


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """`bert` and `chinesebert` in it are models for the corrector."""
    return speller.write_models(tmp_path_factory.mktemp("speller"))


@pytest.fixture(scope="session")
def node_project(tmp_path_factory):
    """A folder in which transformers.js is installed."""
    if not shutil.which("npm"):
        pytest.skip("needs Node.js")
    folder = tmp_path_factory.mktemp("node")
    install = ["npm", "install", "--ignore-scripts", "--prefix", ".", "@huggingface/transformers@4"]
    subprocess.run(install, cwd=folder, check=True, capture_output=True, timeout=600)
    return folder


@pytest.fixture(scope="session")
def dalle_folder(tmp_path_factory):
    return samples.write_dallebart(tmp_path_factory.mktemp("dalle"))


@pytest.fixture(scope="session")
def dalle(dalle_folder):
    return DalleBartTokenizer.from_pretrained(dalle_folder)


@pytest.fixture(scope="session")
def real_bert():
    return ChineseBertTokenizer.from_pretrained(reference.path("chinesebert-tokenizer"))


@pytest.fixture(scope="session")
def real_dalle():
    return DalleBartTokenizer.from_pretrained(reference.path("dalle-mini"))


@pytest.fixture(scope="session", params=CLASSES)
def kind(request):
    """Runs a test for each tokenizer. The next four fixtures follow it."""
    return request.param


@pytest.fixture(scope="session")
def tokenizer_class(kind):
    return CLASSES[kind]


@pytest.fixture(scope="session")
def tokenizer(kind, bert, dalle):
    return bert if kind == "chinesebert" else dalle


@pytest.fixture(scope="session")
def texts(kind):
    return samples.SENTENCES if kind == "chinesebert" else samples.CAPTIONS


@pytest.fixture
def folder(kind, tmp_path):
    """A checkpoint in the published layout, which the test may change."""
    return getattr(samples, f"write_{kind}")(tmp_path / "checkpoint")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An empty Hub and an empty cache, for this process and the ones it starts."""
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", server.url)
        # transformers keeps one client, with the endpoint of its first use.
        monkeypatch.setattr("transformers.utils.hub._hf_api", None, raising=False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        no_waiting = SimpleNamespace(**vars(time) | {"sleep": lambda seconds: None})
        for module in ("utils._http", "file_download"):  # Between retries.
            monkeypatch.setattr(f"huggingface_hub.{module}.time", no_waiting)
        yield server
        server.shutdown()
