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
        if family is transformers:
            tokenizer = transformers.BertTokenizer.from_pretrained(model_folder)
        for each in (model, tokenizer):
            each.save_pretrained(folder / "source")
        result = run("export", folder / "source", folder / "out", "--int8")
        assert result.exit_code == 0, result.stderr
        assert "differs from torch by at most" in result.stderr
        return model, tokenizer, folder / "out"

    return export_of
