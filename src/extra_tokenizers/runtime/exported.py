"""`ExportedModel`: the folder that `extra-tokenizers export` writes, on ONNX Runtime."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike
from transformers import BertConfig

from extra_tokenizers.checkpoint.source import Checkpoint
from extra_tokenizers.chinesebert.tasks import MASKED_LM, parse_architecture
from extra_tokenizers.runtime.interface import Runtime
from extra_tokenizers.runtime.sessions import SessionSettings, runs_on_cpu, start_session
from extra_tokenizers.utils.aliases import FilePath
from extra_tokenizers.utils.ragged import Array

FLOAT_FILE = "onnx/model.onnx"
INT8_FILE = "onnx/model_quantized.onnx"
INPUTS = ("input_ids", "attention_mask", "token_type_ids")
SESSION_OPTIONS = tuple(SessionSettings.__annotations__)
FORMAT_KEY = "extra_tokenizers_export"
"""The key of `config.json` that marks an export, and holds its format's version."""
FORMAT_VERSION = 1
WANTED = 2
"""If some tokens have this value in `attention_mask`, a masked LM gives only their logits."""


class _Pickled(TypedDict):
    """What a pickle of an `ExportedModel` holds. The weights stay in their file."""

    path: Path
    config: BertConfig
    options: SessionSettings
    modified: int
    """When the file was written, so that `datasets` tells a new export from the one it replaced."""


class ExportedModel:
    """Runs a model from `extra-tokenizers export`. It needs the `onnx` extra, but not torch.

        model = ExportedModel.from_pretrained("my-export")
        predict_entities("张三在重庆", model, AutoTokenizer.from_pretrained("my-export"))

    The `predict_` functions and `SpellingCorrector` take it in place of a torch model.
    """

    def __init__(
        self, path: Path, config: BertConfig, **session_options: Unpack[SessionSettings]
    ) -> None:
        self.path = path
        self.config = config
        self._session_options = session_options
        self._session = start_session(path, session_options)
        self._output_names = [output.name for output in self._session.get_outputs()]

    @classmethod
    def from_pretrained(
        cls,
        name: FilePath,
        *,
        quantized: bool | None = None,
        threads: int | None = None,
        **options: Any,
    ) -> Self:
        """Load an export from a folder or a Hub repository.

        Args:
            quantized: Whether to run the int8 model. By default it runs if the export has one,
                unless the first of the `providers` is not the CPU's.
            threads: How many threads a call uses. The default follows `OMP_NUM_THREADS` and the
                CPU affinity.
            **options: The Hub's options, such as `revision`, and `InferenceSession`'s, such as
                `providers`. With `sess_options`, the model cannot be pickled.
        """
        checkpoint = Checkpoint.pop_from_options(name, options)
        unknown = options.keys() - SESSION_OPTIONS
        if unknown:
            raise TypeError(f"An exported model has no option {min(unknown)!r}.")
        settings = checkpoint.json("config.json")
        if FORMAT_KEY not in settings:
            raise ValueError(f"{name} is not an export. Write one with `extra-tokenizers export`.")
        if settings[FORMAT_KEY] != FORMAT_VERSION:
            raise ValueError(f"{name} was exported by a later release. Upgrade extra-tokenizers.")
        # Other providers lack the int8 model's operators, and would hand them back to the CPU.
        wants_int8 = runs_on_cpu(options.get("providers")) if quantized is None else quantized
        path = checkpoint.find(INT8_FILE) if wants_int8 else None
        if quantized and path is None:
            raise OSError(f"{name} has no {INT8_FILE}. Export it with --int8.")
        path = path or checkpoint.find(FLOAT_FILE)
        if path is None:
            raise OSError(f"{name} lacks {FLOAT_FILE}.")
        return cls(path.absolute(), BertConfig.from_dict(settings), threads=threads, **options)

    def __call__(
        self,
        input_ids: ArrayLike,
        attention_mask: ArrayLike | None = None,
        token_type_ids: ArrayLike | None = None,
        **other_inputs: object,
    ) -> dict[str, Array]:
        """Run a padded batch, and return the outputs as NumPy arrays under transformers' names."""
        if other_inputs:
            raise TypeError(
                f"An exported model takes only {', '.join(INPUTS)}, but got {min(other_inputs)}. "
                "Encode with the export's own tokenizer, which AutoTokenizer.from_pretrained loads "
                "from the same folder. A ChineseBERT export reads the pinyin from the ids."
            )
        ids = _as_batch(input_ids)
        mask = np.ones_like(ids) if attention_mask is None else attention_mask
        types = np.zeros_like(ids) if token_type_ids is None else token_type_ids
        arrays = [np.asarray(values, np.int64) for values in (ids, mask, types)]
        limit = self.config.max_position_embeddings
        if ids.shape[-1] > limit:
            raise ValueError(f"The model takes {limit} tokens, but got {ids.shape[-1]}. Truncate.")
        outputs = self._session.run(None, dict(zip(INPUTS, arrays, strict=True)))
        return dict(zip(self._output_names, outputs, strict=True))

    def __getstate__(self) -> _Pickled:
        if self._session_options.get("sess_options") is not None:
            raise TypeError(
                "A model that was loaded with sess_options cannot be pickled. To limit its "
                "threads, pass threads= instead."
            )
        modified = self.path.stat().st_mtime_ns
        return _Pickled(
            path=self.path, config=self.config, options=self._session_options, modified=modified
        )

    def __setstate__(self, state: _Pickled) -> None:
        ExportedModel.__init__(self, state["path"], state["config"], **state["options"])


def _as_batch(input_ids: ArrayLike) -> Array:
    advice = "Give the tokenizer a list of texts, with padding=True."
    try:
        ids = np.asarray(input_ids, np.int64)
    except ValueError:
        raise ValueError(f"The rows of input_ids differ in length. {advice}") from None
    if ids.ndim < 2:
        raise ValueError(f"input_ids is one row, but the model takes a batch. {advice}")
    return ids


class OnnxRuntime(Runtime):
    """An `ExportedModel` as a `Runtime`."""

    def __init__(self, model: ExportedModel) -> None:
        self._model = model
        self.config = model.config
        self.name = (model.config.architectures or ["BertModel"])[0]

    def accepted_inputs(self, names: list[str]) -> set[str]:
        return {name for name in names if name in INPUTS}

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        return self._model(**inputs)

    def log_probabilities(
        self, inputs: Mapping[str, Array], rows: Array, columns: Array, ids: Array
    ) -> Array:
        if not len(rows):
            return np.zeros((0, len(ids)), np.float32)
        mask = inputs["attention_mask"].copy()
        mask[rows, columns] = WANTED
        (logits,) = self.run({**inputs, "attention_mask": mask})["logits"]
        logits -= logits.max(axis=-1, keepdims=True)
        log_sums = np.log(np.exp(logits).sum(axis=-1, keepdims=True))
        # The model gives the places in reading order.
        places = np.ravel_multi_index((rows, columns), mask.shape)
        _, in_output = np.unique(places, return_inverse=True)
        return (logits.take(ids, axis=1) - log_sums)[in_output]  # type: ignore[no-any-return]

    def has_language_head(self) -> bool:
        return parse_architecture(self.name).task == MASKED_LM

    def check_options(self, options: Collection[str]) -> None:
        if "pinyin" in options or "pinyin_pair" in options:
            raise TypeError("An exported model reads its own pinyin, so it takes no pinyin=.")
