"""How evidence adds up to the log-odds that a candidate is what was meant.

`tools/fit_corrector.py` sets these constants by logistic regression, on training sentences.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from extra_tokenizers.ragged import Array
from extra_tokenizers.spelling.confusions import Likeness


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
        """The log-odds of each candidate.

        >>> weights = Weights(-2, model=(0.5,), likeness=(3, 1))
        >>> weights.score(np.array([0b00, 0b11]), [np.array([-2, -4])]).tolist()
        [-3.0, 0.0]
        """
        terms = (weight * each for weight, each in zip(self.model, log_probabilities, strict=True))
        return sum(terms, self._by_likeness.take(likeness))


SUSPICION = Weights(
    bias=-7.62,
    model=(0.88, -0.42),
    likeness=(0.92, -0.82, 1.47, 1.62, 0.92, 2.21, 2.48, 1.18, 0.97, -1.5),
)
"""From the text as it is. The model's terms: the candidate, and anything but what is written."""
CONFIDENCE = Weights(
    bias=-10.82,
    model=(0.18, 0.6, -0.33),
    likeness=(1.52, -0.98, 1.6, 1.65, 0.93, 2.35, 1.17, 2.22, 1.9, -1.38),
)
"""The model's terms: the candidate as above, and under a mask the candidate and what is written."""
THRESHOLD = 0.4
"""The lowest at which at most 4% of the correct training sentences change."""
