"""The part of a sentence-transformers model that comes after the encoder: pooling and the rest."""

import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from torch import Tensor, nn

from extra_tokenizers.checkpoint.files import read_json, read_text, write_json
from extra_tokenizers.checkpoint.source import Checkpoint
from extra_tokenizers.utils.optional import require
from extra_tokenizers.utils.ragged import Array

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

EMBEDDING = "sentence_embedding"
"""The name of the output with one vector for each text."""
MODULES_FILE = "modules.json"
_PROMPTS_FILE = "config_sentence_transformers.json"
_LENGTH_FILE = "sentence_bert_config.json"
_FILES_OF_A_MODULE = ("config.json", "model.safetensors", "pytorch_model.bin")
_EXPORTED = ("Pooling", "Dense", "Normalize", "LayerNorm", "Dropout")
"""The modules that need nothing but the encoder's last states and the mask."""


class Module(NamedTuple):
    """An entry of `modules.json`."""

    class_path: str
    folder: str

    @property
    def name(self) -> str:
        """The class's name if it is sentence-transformers' own, and otherwise its whole path."""
        is_stock = self.class_path.startswith("sentence_transformers.")
        return self.class_path.rpartition(".")[2] if is_stock else self.class_path


def read_modules(checkpoint: Checkpoint) -> list[Module]:
    """Return the modules after the encoder, and refuse any that cannot be exported.

    A checkpoint that is not from sentence-transformers has none, and neither has a plain reranker.
    """
    path = checkpoint.look_up(MODULES_FILE).path
    if path is None:
        return []
    try:
        entries = json.loads(read_text(path))
        encoder, *modules = (Module(str(entry["type"]), str(entry["path"])) for entry in entries)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a list of sentence-transformers modules.") from error
    unknown = [module.name for module in modules if module.name not in _EXPORTED]
    if encoder.name != "Transformer":
        unknown.insert(0, encoder.name)
    if unknown:
        raise ValueError(
            f"{checkpoint.name} has the module {unknown[0]}, which cannot be exported. An export "
            f"holds a Transformer, and after it any of {', '.join(_EXPORTED)}."
        )
    if encoder.folder or not all(_is_folder_name(module.folder) for module in modules):
        raise ValueError(
            f"{checkpoint.name} does not keep its encoder at the top and each other module in a "
            "subfolder. Load it with SentenceTransformer, and save it in a new folder."
        )
    return modules


def _is_folder_name(name: str) -> bool:
    """Say whether this names a direct subfolder, so that nothing is copied out of the export."""
    return name not in ("", "..") and Path(name).name == name


class Embedder:
    """A sentence-transformers model, as that library loads it."""

    def __init__(self, checkpoint: Checkpoint, modules: list[Module]) -> None:
        library = require("sentence_transformers", f"Exporting {checkpoint.name}", extra="export")
        self._checkpoint = checkpoint
        self._modules = modules
        self._check_kind()
        self.model: SentenceTransformer = library.SentenceTransformer(checkpoint.name, device="cpu")
        self.model.float().eval()
        self.model[0].register_forward_pre_hook(_drop_pinyin_ids)
        pooling_skips_prompt = any(not getattr(each, "include_prompt", True) for each in self.model)
        if pooling_skips_prompt and any(self.model.prompts.values()):
            raise ValueError(
                f"{checkpoint.name} has a Pooling module with include_prompt=False, which cannot "
                "be exported: BERT's three inputs do not say where the prompt ends."
            )

    def _check_kind(self) -> None:
        """Refuse a sparse or multi-vector model, which would be loaded with other modules."""
        path = self._checkpoint.look_up(_PROMPTS_FILE).path
        kind = read_json(path).get("model_type") if path else None
        if kind not in (None, "SentenceTransformer"):
            raise ValueError(
                f"{self._checkpoint.name} is a {kind}, whose modules cannot be exported."
            )
        if "Pooling" not in (module.name for module in self._modules):
            raise ValueError(
                f"{self._checkpoint.name} has no Pooling module, so it gives no {EMBEDDING}."
            )

    def encode(self, texts: list[str]) -> Array:
        """Return the library's embeddings. No prompt is added, since the export adds none."""
        return np.asarray(self.model.encode(texts, prompt="", show_progress_bar=False))

    def copy_files(self, folder: Path) -> None:
        """Copy the files from which other servers learn the pooling, the prompts and the limit."""
        names = [MODULES_FILE, _PROMPTS_FILE, _LENGTH_FILE]
        for module in self._modules:
            (folder / module.folder).mkdir(exist_ok=True)
            names += [f"{module.folder}/{name}" for name in _FILES_OF_A_MODULE]
        for name in names:
            path = self._checkpoint.look_up(name).path
            if path:
                shutil.copyfile(path, folder / name)
        # Newer releases keep the limit only in the tokenizer, but servers look for it here.
        length_file = folder / _LENGTH_FILE
        settings = read_json(length_file) if length_file.exists() else {}
        write_json(length_file, settings | {"max_seq_length": self.model.max_seq_length}, indent=2)


def _drop_pinyin_ids(encoder: nn.Module, arguments: tuple[dict[str, Tensor], ...]) -> None:
    """Have a ChineseBERT read pinyin from the ids, as its export does. They differ at `[UNK]`."""
    features, *_ = arguments
    features.pop("pinyin_ids", None)


class SentenceHead(nn.Module):
    """Computes a text's embedding from the encoder's states, with the library's own modules."""

    def __init__(self, embedder: Embedder) -> None:
        super().__init__()
        self.steps = nn.Sequential(*list(embedder.model)[1:])
        self._dimensions = embedder.model.truncate_dim

    def forward(self, states: Tensor, attention_mask: Tensor) -> Tensor:
        features = self.steps({"token_embeddings": states, "attention_mask": attention_mask})
        embeddings: Tensor = features[EMBEDDING]
        return embeddings[:, : self._dimensions]
