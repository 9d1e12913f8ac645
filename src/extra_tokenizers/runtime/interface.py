"""`Runtime`: all that `spans/` and `spelling/` know of a model."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from transformers import PreTrainedTokenizerBase

from extra_tokenizers.utils.ragged import Array

IGNORE_PADDING = frozenset(
    {
        "albert",
        "bert",
        "camembert",
        "chinesebert",
        "deberta",
        "deberta-v2",
        "distilbert",
        "electra",
        "ernie",
        "modernbert",
        "mpnet",
        "roberta",
        "roformer",
        "xlm-roberta",
    }
)
"""The model types that are tested with padding. Others may heed it: FNet has no attention mask,
ConvBERT's convolutions reach into the padding, and XLNet classifies a row by its last position."""


class Runtime(ABC):
    """A model that takes NumPy arrays."""

    name: str
    """Names the model in an error."""
    config: Any
    prompt_length = 0
    """How many positions a tuned prompt takes up in front of the input."""

    @abstractmethod
    def accepted_inputs(self, names: list[str]) -> set[str]:
        """Those of the inputs that the model takes."""

    @abstractmethod
    def run(self, inputs: Mapping[str, Array]) -> object:
        """Whatever the model returns for a padded batch. Call it inside `predicting`."""

    @abstractmethod
    def log_probabilities(
        self, inputs: Mapping[str, Array], rows: Array, columns: Array, ids: Array
    ) -> Array:
        """A masked LM's log-probability of each of the `ids`, at each of these places.

        The head is a fifth of a pass, and runs only there.
        """

    @abstractmethod
    def has_language_head(self) -> bool:
        """Whether the model predicts tokens."""

    def check_options(self, options: Collection[str]) -> None:  # noqa: B027
        """Refuse an option of the tokenizer that could have no effect on this model."""

    def is_causal(self) -> bool:
        """Whether a token is predicted without the text after it."""
        return bool(getattr(self.config, "is_decoder", False))

    def ignores_padding(self) -> bool:
        """Tell whether padding on the right is known to leave a text's outputs as they are."""
        return getattr(self.config, "model_type", None) in IGNORE_PADDING

    def has_crf(self) -> bool:
        return False

    def predicting(self) -> AbstractContextManager[None]:
        """Within it, the model does not train. Afterwards it is as it was."""
        return nullcontext()

    def max_tokens(self, tokenizer: PreTrainedTokenizerBase) -> int:
        """The longest input that both accept."""
        limit: int = tokenizer.model_max_length
        positions = getattr(self.config, "max_position_embeddings", None)
        positions = positions or getattr(self.config, "max_seq_len", 0)
        if not positions or positions < 0:  # XLNet's is -1, as it has no limit.
            return limit
        return min(limit, positions - self._first_position() - self.prompt_length)

    def _first_position(self) -> int:
        return 0
