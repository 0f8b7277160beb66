"""All that sampling and beam search know of a model."""

from typing import Protocol, TypeVar

import numpy as np

State = TypeVar("State")


class Stepper(Protocol[State]):
    def step(self, ids: np.ndarray, state: State) -> tuple[np.ndarray, State]:
        """Read a token (B,) of each sequence, and give the log probabilities (B, V) of the next, to keep or change."""

    def select(self, state: State, rows: np.ndarray) -> State:
        """The state of these sequences, which may repeat."""
