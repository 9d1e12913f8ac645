"""The tasks that BERT and ChineseBERT have a model for, and reading a task from a class's name."""

from typing import NamedTuple


class Task(NamedTuple):
    """What a model is for."""

    name: str
    """The name that `--task` takes. If transformers has a pipeline for it, this is its name too."""
    suffix: str
    """How the name of the model's class ends, after `Bert`."""
    outputs: tuple[str, ...] = ("logits",)
    is_per_token: bool = False
    """Whether the first of the `outputs` has an entry for each token."""

    @property
    def model_name(self) -> str:
        """The name of ChineseBERT's class for this task."""
        return f"ChineseBert{self.suffix}"

    @property
    def auto_name(self) -> str:
        """The name of the Auto class for this task."""
        return f"AutoModel{self.suffix.removeprefix('Model')}"


ENCODER = Task(
    "feature-extraction", "Model", ("last_hidden_state", "pooler_output"), is_per_token=True
)
MASKED_LM = Task("fill-mask", "ForMaskedLM", is_per_token=True)
MULTIPLE_CHOICE = Task("multiple-choice", "ForMultipleChoice")
ANSWERS = Task(
    "question-answering", "ForQuestionAnswering", ("start_logits", "end_logits"), is_per_token=True
)
CLASSIFIER = Task("text-classification", "ForSequenceClassification")
TAGGER = Task("token-classification", "ForTokenClassification", is_per_token=True)

TASKS = {
    task.name: task for task in (ENCODER, MASKED_LM, MULTIPLE_CHOICE, ANSWERS, CLASSIFIER, TAGGER)
}
MODELS = {task.model_name: task.auto_name for task in TASKS.values()}
"""The name of each of ChineseBERT's models, and of the Auto class that gives it."""

# ChineseBERT's authors call their classes GlyceBert.
_CHINESEBERT_PREFIXES = ("ChineseBert", "GlyceBert")
_TASK_BY_CLASS = {
    prefix + task.suffix: task
    for prefix in ("Bert", *_CHINESEBERT_PREFIXES)
    for task in TASKS.values()
} | {"BertForPreTraining": MASKED_LM, "ChineseBertForCSC": MASKED_LM}


class Architecture(NamedTuple):
    """What the name of a model's class says about the model."""

    is_chinesebert: bool
    task: Task | None
    """None if the class is unknown."""


def parse_architecture(name: str) -> Architecture:
    """Read a class's name, as `architectures` in `config.json` gives it.

    >>> parse_architecture("GlyceBertForMaskedLM") == (True, MASKED_LM)
    True
    >>> parse_architecture("BertWithMyOwnHead")
    Architecture(is_chinesebert=False, task=None)
    """
    return Architecture(name.startswith(_CHINESEBERT_PREFIXES), _TASK_BY_CLASS.get(name))


def task_named(name: str) -> Task:
    """Return the task that the option `--task` names."""
    if name not in TASKS:
        raise ValueError(f"--task must be one of {', '.join(TASKS)}, not {name!r}.")
    return TASKS[name]
