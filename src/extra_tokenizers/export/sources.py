"""Loading the model to export, and refusing one that would not come out right."""

from typing import Any, NamedTuple

import torch
import transformers

from extra_tokenizers.checkpoint.source import Checkpoint, download_errors
from extra_tokenizers.chinesebert.config import ChineseBertConfig
from extra_tokenizers.runtime.exported import FORMAT_KEY
from extra_tokenizers.runtime.loading import check_not_taken_for_bert, load_with_report


class Head(NamedTuple):
    """What a model is for."""

    suffix: str
    """Of its class's name, after `Bert`."""
    outputs: tuple[str, ...] = ("logits",)
    is_per_token: bool = False

    @property
    def auto_class(self) -> Any:
        return getattr(transformers, f"AutoModel{self.suffix.removeprefix('Model')}")


ENCODER = Head("Model", ("last_hidden_state", "pooler_output"), is_per_token=True)
MASKED_LM = Head("ForMaskedLM", is_per_token=True)
MULTIPLE_CHOICE = Head("ForMultipleChoice")
ANSWERS = Head("ForQuestionAnswering", ("start_logits", "end_logits"), is_per_token=True)
HEADS = {
    "feature-extraction": ENCODER,
    "fill-mask": MASKED_LM,
    "multiple-choice": MULTIPLE_CHOICE,
    "question-answering": ANSWERS,
    "text-classification": Head("ForSequenceClassification"),
    "token-classification": Head("ForTokenClassification", is_per_token=True),
}
_OTHER_NAMES = {"BertForPreTraining": MASKED_LM, "ChineseBertForCSC": MASKED_LM}


def load(source: str, task: str | None) -> tuple[Any, Any, Head]:
    """The model in float32, its tokenizer, and its kind of head."""
    if task not in (None, *HEADS):
        raise ValueError(f"--task must be one of {', '.join(HEADS)}, not {task!r}.")
    settings = _read_settings(source)
    head = HEADS[task] if task else _head_of(source, settings)
    with download_errors(f"Could not load {source}"):
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        options = {"dtype": torch.float32, "attn_implementation": "eager"}
        model, report = load_with_report(head.auto_class, source, options)

    missing = set(report["missing_keys"])
    if head is ENCODER and "pooler.dense.weight" in missing:  # A tagger or a masked LM has none.
        head = head._replace(outputs=head.outputs[:1])
        missing -= {"pooler.dense.weight", "pooler.dense.bias"}
    if missing:
        raise ValueError(f"{source} is not trained for this task: its weights lack {min(missing)}.")
    check_not_taken_for_bert(source, report)
    if isinstance(model.config, ChineseBertConfig):
        model.set_tokenizer(tokenizer)
    return model.eval(), tokenizer, head


def _read_settings(source: str) -> dict[str, Any]:
    checkpoint = Checkpoint.pop_from_options(source, {})
    if checkpoint.find("adapter_config.json"):
        raise ValueError(
            f"{source} is a PEFT adapter. Merge it first: load it with AutoPeftModel, call "
            "merge_and_unload(), and save that model and its tokenizer in a new folder."
        )
    settings = checkpoint.json("config.json")
    if not settings:
        raise OSError(f"{source} has no config.json.")
    if FORMAT_KEY in settings:
        raise ValueError(f"{source} is an export already. Name the checkpoint that it came from.")
    if settings.get("model_type") not in ("bert", ChineseBertConfig.model_type):
        raise ValueError(f"{source} is a {settings.get('model_type')!r}, not BERT or ChineseBERT.")
    if settings.get("is_decoder"):
        raise ValueError(f"{source} is a decoder, and only encoders are exported.")
    if not any(map(checkpoint.find, ("tokenizer.json", "vocab.txt"))):
        raise OSError(f"{source} has no tokenizer. Save that in the same folder.")
    return settings


def _head_of(source: str, settings: dict[str, Any]) -> Head:
    architecture = (settings.get("architectures") or [""])[0]
    known = {
        f"{family}{head.suffix}": head
        for family in ("Bert", "ChineseBert", "GlyceBert")
        for head in HEADS.values()
    }
    head = (known | _OTHER_NAMES).get(architecture)
    if head is None:
        raise ValueError(
            f"{source} was saved by {architecture or 'an unnamed class'}, whose head is unknown. "
            "If it computes what a stock one does, name that with --task."
        )
    return head
