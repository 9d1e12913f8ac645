"""How evidence adds up to the log-odds that a candidate is what was meant.

`tools/fit_corrector.py` sets these constants by logistic regression, on training sentences.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from extra_tokenizers.spelling.confusions import Likeness
from extra_tokenizers.utils.ragged import Array


@dataclass(frozen=True)
class Weights:
    """One weight for each of the model's log-probabilities, and one for each `Likeness`."""

    bias: float
    model: tuple[float, ...]
    likeness: tuple[float, ...]

    @cached_property
    def _by_likeness(self) -> Array:
        """The bias and the weights of each combination of flags, added up."""
        flags = np.arange(2 * Likeness.FORBIDDEN)
        holds = flags[:, None] >> np.arange(len(self.likeness)) & 1
        sums = np.where(flags & Likeness.FORBIDDEN, -np.inf, self.bias + holds @ self.likeness)
        return sums.astype(np.float32)

    def score(self, likeness: Array, log_probabilities: Sequence[Array]) -> Array:
        """Return the log-odds of each candidate.

        >>> weights = Weights(-2, model=(0.5,), likeness=(3, 1))
        >>> weights.score(np.array([0b00, 0b11]), [np.array([-2, -4])]).tolist()
        [-3.0, 0.0]
        """
        terms = (weight * each for weight, each in zip(self.model, log_probabilities, strict=True))
        return sum(terms, self._by_likeness.take(likeness))


def unmasked_terms(seen: Array, written: int) -> list[Array]:
    """Return the log-probabilities of each candidate and of any change, with nothing masked."""
    return [seen, np.log(1e-7 - np.expm1(seen[written]))]


def masked_terms(unmasked: Array, masked: Array, written: int) -> list[Array]:
    """Add to `unmasked_terms` the masked log-probabilities: each, the best and the written one.

    The last counts twice, once with a floor. Below that it shows more that a character is rare,
    as in a name, than that it is wrong.
    """
    own = masked[written]
    return [*unmasked_terms(unmasked, written), masked, masked.max(), own, np.maximum(own, -8)]


SUSPICION = Weights(
    bias=-7.6,
    model=(0.89, -0.45),
    likeness=(1.04, -0.56, 2.12, 1.21, 0.43, 2.2, -0.08, 2.3, 0.97, 0.99, -1.34),
)
"""For `unmasked_terms`."""
CONFIDENCE = Weights(
    bias=-11.18,
    model=(0.25, -0.12, 0.53, 0.43, -0.25, -0.21),
    likeness=(1.4, -0.99, 2.05, 1.47, 0.65, 2.29, 0.39, 1.01, 2.01, 1.92, -1.24),
)
"""For `masked_terms`. The bias puts the limits in `tools/fit_corrector.py` at `THRESHOLD`."""
THRESHOLD = 0.4
