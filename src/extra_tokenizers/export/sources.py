"""Loading the model to export, and refusing one that would not come out right."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import transformers
from transformers import PreTrainedModel, TokenizersBackend

from extra_tokenizers.checkpoint.source import Checkpoint, download_errors
from extra_tokenizers.chinesebert.config import ChineseBertConfig
from extra_tokenizers.chinesebert.model.embeddings import ChineseBertEmbeddings
from extra_tokenizers.chinesebert.reading import Reading
from extra_tokenizers.chinesebert.tasks import (
    CLASSIFIER,
    ENCODER,
    MULTIPLE_CHOICE,
    TAGGER,
    Task,
    parse_architecture,
    task_named,
)
from extra_tokenizers.export.sentence_modules import (
    EMBEDDING,
    MODULES_FILE,
    Embedder,
    read_modules,
)
from extra_tokenizers.runtime.exported import FORMAT_KEY, INPUTS
from extra_tokenizers.runtime.models import check_not_taken_for_bert, load_with_report
from extra_tokenizers.utils.ragged import Array

_SAME_WEIGHT_NAMES = {CLASSIFIER, TAGGER, MULTIPLE_CHOICE}
"""These heads are all named `classifier`, so each would load another's weights without an error."""


@dataclass(frozen=True)
class Source:
    """The model that is being exported, in float32, and what belongs to it."""

    model: PreTrainedModel
    tokenizer: TokenizersBackend
    task: Task
    outputs: tuple[str, ...]
    """The names of the graph's outputs."""
    embedder: Embedder | None
    """The same checkpoint with its pooling, if it is from sentence-transformers."""
    reading: Reading | None
    """How the model reads pinyin from ids. Plain BERT has no reading."""

    @property
    def max_length(self) -> int:
        """The most tokens that both the tokenizer and the model take."""
        return int(min(self.tokenizer.model_max_length, self.model.config.max_position_embeddings))

    @property
    def has_token_types(self) -> bool:
        """Whether the model tells the second text of a pair from the first."""
        return bool(self.model.config.type_vocab_size > 1)

    @property
    def input_names(self) -> list[str]:
        """What the export's tokenizer returns. It gives token types only if the model gets them."""
        if self.has_token_types and "token_type_ids" in self.tokenizer.model_input_names:
            return ["input_ids", "token_type_ids", "attention_mask"]
        return ["input_ids", "attention_mask"]

    def encode(self, texts: list[str], pairs: list[str] | None = None) -> dict[str, Array]:
        """Return the graph's inputs. For multiple choice, the texts are one question's choices."""
        encoded = self.tokenizer(
            texts,
            pairs,
            padding=True,
            truncation=True,
            max_length=self.max_length,
            return_token_type_ids=True,
            return_attention_mask=True,
            return_tensors="np",
        )
        if self.task == MULTIPLE_CHOICE:
            return {name: encoded[name][None] for name in INPUTS}
        return {name: encoded[name] for name in INPUTS}

    def run(self, batch: dict[str, Array]) -> dict[str, Array]:
        """Return the torch model's outputs. Those of sentence-transformers are not among them."""
        tensors = {name: torch.from_numpy(values) for name, values in batch.items()}
        if not self.has_token_types:
            del tensors["token_type_ids"]
        with torch.no_grad():
            outputs = self.model(**tensors, return_dict=True)
        return {name: outputs[name].numpy() for name in self.outputs if name != EMBEDDING}


def load(name: str, task_name: str | None, report: Callable[[str], None]) -> Source:
    """Load a folder or a Hub repository for a task. The default is the one it was saved for."""
    task = None if task_name is None else task_named(task_name)
    checkpoint = Checkpoint.pop_from_options(name, {})
    _check_not_adapter(checkpoint)
    modules = read_modules(checkpoint) if task in (None, ENCODER) else []
    architecture = _read_architecture(checkpoint)
    task = ENCODER if modules else _choose_task(name, architecture, task)
    if task == ENCODER and checkpoint.look_up(MODULES_FILE).unknown:
        report(f"The cache has no {MODULES_FILE}, so the export is the encoder, without pooling")

    with download_errors(f"Could not load {name}"):
        options = {"dtype": torch.float32, "attn_implementation": "eager"}
        model, weights = load_with_report(getattr(transformers, task.auto_name), name, options)
        outputs = _outputs_with_weights(name, task, set(weights["missing_keys"]))
        check_not_taken_for_bert(name, weights)
        embedder = Embedder(checkpoint, modules) if modules else None
        if embedder:  # Its tokenizer has the length limit and the lowercasing of its own files.
            tokenizer = embedder.model.tokenizer
            outputs += (EMBEDDING,)
        else:
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    _check_tokens_have_embeddings(name, tokenizer, model.config.vocab_size)
    reading = _checked_reading(name, model, tokenizer)
    return Source(model.eval(), tokenizer, task, outputs, embedder, reading)


def _check_not_adapter(checkpoint: Checkpoint) -> None:
    # Offline, the cache may not know of this file. Then transformers loads no adapter either.
    if checkpoint.look_up("adapter_config.json").path:
        raise ValueError(
            f"{checkpoint.name} is a PEFT adapter. Merge it first: load it with AutoPeftModel, "
            "call merge_and_unload(), and save that model and its tokenizer in a new folder."
        )


def _read_architecture(checkpoint: Checkpoint) -> str:
    """Return the name of the class that saved the model, and refuse all but a BERT encoder."""
    name = checkpoint.name
    settings = checkpoint.json("config.json")
    if not settings:
        raise OSError(f"{name} has no config.json.")
    if FORMAT_KEY in settings:
        raise ValueError(f"{name} is an export already. Name the checkpoint that it came from.")
    if settings.get("model_type") not in ("bert", ChineseBertConfig.model_type):
        raise ValueError(f"{name} is a {settings.get('model_type')!r}, not BERT or ChineseBERT.")
    if settings.get("is_decoder"):
        raise ValueError(f"{name} is a decoder, and only encoders are exported.")
    if not (checkpoint.look_up("tokenizer.json").path or checkpoint.find("vocab.txt")):
        raise OSError(f"{name} has no tokenizer. Save the tokenizer in the same folder.")
    return str((settings.get("architectures") or [""])[0])


def _choose_task(name: str, architecture: str, wanted: Task | None) -> Task:
    saved = parse_architecture(architecture).task
    if saved and wanted and saved != wanted and {saved, wanted} <= _SAME_WEIGHT_NAMES:
        raise ValueError(
            f"{name} is a {architecture}, so its head is trained for {saved.name}, and not for "
            f"{wanted.name}. Leave out --task."
        )
    task = wanted or saved
    if task is None:
        raise ValueError(
            f"{name} was saved by {architecture or 'an unnamed class'}, whose head is unknown. "
            "If it computes what one of transformers' heads does, name that head with --task."
        )
    return task


def _outputs_with_weights(name: str, task: Task, missing: set[str]) -> tuple[str, ...]:
    """Return the task's outputs, and refuse a checkpoint that lacks weights for them."""
    outputs = task.outputs
    if task == ENCODER and "pooler.dense.weight" in missing:  # A tagger or a masked LM has none.
        outputs = outputs[:1]
        missing = missing - {"pooler.dense.weight", "pooler.dense.bias"}
    if missing:
        raise ValueError(f"{name} is not trained for this task: its weights lack {min(missing)}.")
    return outputs


def _check_tokens_have_embeddings(name: str, tokenizer: TokenizersBackend, rows: int) -> None:
    beyond = {id_: token for token, id_ in tokenizer.get_vocab().items() if id_ >= rows}
    if beyond:
        first = min(beyond)
        raise ValueError(
            f"The tokenizer of {name} gives {beyond[first]!r} the id {first}, but the model has "
            f"only {rows} embeddings. After adding tokens, call "
            "model.resize_token_embeddings(len(tokenizer)), train the model, and save it again."
        )


def _checked_reading(
    name: str, model: PreTrainedModel, tokenizer: TokenizersBackend
) -> Reading | None:
    """Return a ChineseBERT's reading, and refuse one that is for other ids than the tokenizer's."""
    embeddings = model.base_model.embeddings
    if not isinstance(embeddings, ChineseBertEmbeddings):
        return None
    embeddings.checked_reader()  # If the model cannot read, this says why.
    assert embeddings.reading
    tokens = dict(enumerate(embeddings.reading["tokens"]))
    for token, id_ in tokenizer.get_vocab().items():
        if tokens.get(id_) != token:
            raise ValueError(
                f"The tokenizer of {name} gives {token!r} the id {id_}, but the model reads pinyin "
                "with another vocabulary. Call model.set_tokenizer(tokenizer), and save both again."
            )
    return embeddings.reading
