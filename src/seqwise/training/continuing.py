"""Go on from a model without destroying what it knows."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.settings import NetworkSettings
from seqwise.data.learned import SeenExamples
from seqwise.errors import InputError, listed

_LEAST_RATE = 0.15  # of the usual learning rate. With less, a translator does not learn ten new pairs.
_SCARCE = 0.3  # of the examples that a label should have
_TELLING = 4  # Where a label should have fewer examples, it may lack most by chance.
_HARMLESS = 0.05  # the share of the old data whose labels may be scarce
_REMEDY = "Give the earlier data too, or leave out --from."

Sized = TypeVar("Sized", bound=NetworkSettings)


def learned_by(parent: Bundle | None) -> SeenExamples:
    """Return what the model given with `--from` has learned."""
    if parent is None:
        return SeenExamples.nothing()
    learned = SeenExamples.from_arrays(parent.weights)
    if learned is not None:
        return learned
    # A model of format 1 says only how many batches its data made. Few batches have under four examples.
    batches = parent.history.get("steps", 1) / (parent.history.get("epochs") or 1)
    return SeenExamples.anything(count=math.ceil(4 * batches))


def check_old_labels(shares: Mapping[str, float], counts: Counter[str], parent: SeenExamples, name: str) -> None:
    """Refuse data from which a model would unlearn its labels.

    `shares` say how often each old label occurred in an example. `counts` are of the labels that are to be trained on.
    """
    missing = [label for label in shares if not counts[label]]
    if missing:
        raise InputError(
            f"{name}: there is no example of {len(missing)} of the --from model's labels: {listed(missing)}. "
            f"The new model would forget them. {_REMEDY}"
        )

    # The old labels' occurrences are worth this many of the old examples.
    examples = sum(counts[label] for label in shares) / sum(shares.values())
    new = sorted(counts.keys() - shares.keys())
    needed = parent.count // 2
    if new and round(examples) < needed:
        raise InputError(
            f"{name}: the --from model's labels ({listed(list(shares))}) have only about {examples:,.0f} examples. "
            f"Adding {listed(new)} without harming them needs {needed:,} or more. {_REMEDY}"
        )

    expected = {label: share * min(examples, parent.count) for label, share in shares.items()}
    scarce = [label for label, count in expected.items() if count >= _TELLING and counts[label] < _SCARCE * count]
    if sum(shares[label] for label in scarce) > _HARMLESS * sum(shares.values()):
        raise InputError(
            f"{name}: {len(scarce)} of the --from model's labels have far fewer examples than the others: "
            f"{listed(scarce)}. The new model would seldom give them. {_REMEDY}"
        )


def mixed_shares(earlier: list[float], new: list[float], new_weight: float) -> list[float]:
    """Return the labels' shares in all that the model will have learned. A few new examples say little about them."""
    padded = np.pad(earlier, (0, len(new) - len(earlier)))
    return ((1 - new_weight) * padded + new_weight * np.array(new)).tolist()


def with_fitting_rate(sized: Sized, given: NetworkSettings, examples: int, learned: SeenExamples) -> Sized:
    """Lower the default learning rate to these examples' share of all that the model will have learned."""
    if given.learning_rate is not None:
        return sized
    assert sized.learning_rate is not None
    return replace(sized, learning_rate=sized.learning_rate * max(examples / learned.count, _LEAST_RATE))
