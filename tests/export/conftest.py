import warnings
from functools import cache

import pytest
import transformers

import extra_tokenizers as ours
from tests.support.command import run

BIO = ["O", "B-LOC", "I-LOC"]


@pytest.fixture(scope="session")
def export_of(model_folder, tmp_path_factory):
    """Gives a model of this class, the tokenizer that it was saved with, and their export."""
    pytest.importorskip("onnxscript", reason="needs the export extra")

    @cache
    def export_of(name):
        transformers.set_seed(0)
        folder = tmp_path_factory.mktemp(name)
        family = ours if name.startswith("Chinese") else transformers
        labels = {"id2label": dict(enumerate(BIO))} if name.endswith("Classification") else {}
        model = getattr(family, name).from_pretrained(model_folder, **labels)
        # One model has all that makes reading harder.
        is_elaborate = name == "ChineseBertModel"
        options = {"context": "loose", "phrases": {"重庆": "zhong4 qing1"}} if is_elaborate else {}
        tokenizer = ours.ChineseBertTokenizer.from_pretrained(model_folder, **options)
        if is_elaborate:
            tokenizer.add_tokens(["行长"])
            model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
            model.set_tokenizer(tokenizer)
        if family is transformers:
            tokenizer = transformers.BertTokenizer.from_pretrained(model_folder)
        for each in (model, tokenizer):
            each.save_pretrained(folder / "source")
        result = run("export", folder / "source", folder / "out", "--int8")
        assert result.exit_code == 0, result.stderr
        assert "differs from torch by at most" in result.stderr
        return model, tokenizer, folder / "out"

    return export_of


@pytest.fixture(scope="session")
def source(export_of):
    """The checkpoint of a plain BERT classifier."""
    return export_of("BertForSequenceClassification")[2].with_name("source")


@pytest.fixture
def quick(export_of, monkeypatch):
    """Skips the slow step: the graph is that of `source`, whatever the model."""
    graph = export_of("BertForSequenceClassification")[2] / "onnx/model.onnx"
    monkeypatch.setattr(
        "extra_tokenizers.export.graph.write",
        lambda source, path: path.write_bytes(graph.read_bytes()),
    )


@pytest.fixture(scope="session")
def embedder(export_of, tmp_path_factory):
    """A sentence-transformers model with each module and pooling that we take, and its export."""
    library = pytest.importorskip("sentence_transformers")
    with warnings.catch_warnings(action="ignore"):  # Its newer releases have moved the modules.
        from sentence_transformers import models

    folder = tmp_path_factory.mktemp("embedder")
    encoder = export_of("ChineseBertForSequenceClassification")[2].with_name("source")
    modes = ("cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens", "lasttoken")
    pooling = {f"pooling_mode_{mode}": True for mode in (*modes, "weightedmean_tokens")}
    transformers.set_seed(0)
    modules = [
        models.Transformer(str(encoder), max_seq_length=300),
        models.Pooling(16, **pooling),
        models.Dense(6 * 16, 20, bias=False),
        models.Dropout(),
        models.LayerNorm(20),
        models.Dense(20, 8),
        models.Normalize(),
    ]
    settings = {"prompts": {"query": "猫："}, "truncate_dim": 6}
    model = library.SentenceTransformer(modules=modules, device="cpu", **settings)
    model.save(str(folder / "source"), create_model_card=False)
    result = run("export", folder / "source", folder / "out", "--int8")
    assert result.exit_code == 0, result.stderr
    return model, folder / "out"
