"""`Runtime`: all that `spans/` and `spelling/` know of a model."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import cast

from transformers import PreTrainedConfig, PreTrainedTokenizerBase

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
    config: PreTrainedConfig
    prompt_length = 0
    """How many positions a tuned prompt takes up in front of the input."""

    @property
    def id2label(self) -> dict[int, str]:
        """The labels' names by id. transformers makes the keys integers when it loads them."""
        return cast(dict[int, str], self.config.id2label)

    @abstractmethod
    def accepted_inputs(self, names: list[str]) -> set[str]:
        """Return those of the named inputs that the model takes."""

    @abstractmethod
    def run(self, inputs: Mapping[str, Array]) -> object:
        """Run a padded batch, and return whatever the model does. Call this inside `predicting`."""

    @abstractmethod
    def log_probabilities(
        self, inputs: Mapping[str, Array], rows: Array, columns: Array, ids: Array
    ) -> Array:
        """Return a masked LM's log-probability of each of the `ids`, at each row and column.

        The head would take a fifth of the time of a whole pass, so it runs only at those places.
        """

    @abstractmethod
    def has_language_head(self) -> bool:
        """Tell whether the model predicts tokens."""

    def check_options(self, options: Collection[str]) -> None:  # noqa: B027
        """Refuse an option of the tokenizer that could have no effect on this model."""

    def is_causal(self) -> bool:
        """Tell whether a token is predicted without the text after it."""
        return bool(getattr(self.config, "is_decoder", False))

    def ignores_padding(self) -> bool:
        """Tell whether padding on the right is known to leave a text's outputs as they are."""
        return getattr(self.config, "model_type", None) in IGNORE_PADDING

    def has_crf(self) -> bool:
        """Tell whether the model has a CRF, without which its logits are not its prediction."""
        return False

    def predicting(self) -> AbstractContextManager[None]:
        """Turn off dropout and gradients for a block, and then restore the model's mode."""
        return nullcontext()

    def max_tokens(self, tokenizer: PreTrainedTokenizerBase) -> int:
        """Return the length of the longest input that both the model and the tokenizer accept."""
        limit: int = tokenizer.model_max_length
        positions = getattr(self.config, "max_position_embeddings", None)
        positions = positions or getattr(self.config, "max_seq_len", 0)
        if not positions or positions < 0:  # XLNet's is -1, as it has no limit.
            return limit
        return min(limit, positions - self._first_position() - self.prompt_length)

    def _first_position(self) -> int:
        return 0
