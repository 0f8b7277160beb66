"""Go on from a model without destroying what it knows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from seqwise.core.settings import NetworkSettings
from seqwise.data.learned import Learned
from seqwise.errors import InputError, listed

_LEAST_RATE = 0.15  # of the usual learning rate. With less, a translator does not learn ten new pairs.
_SCARCE = 0.3  # of the examples that a label should have
_TELLING = 4  # Where a label should have fewer examples, it may lack most by chance.
_HARMLESS = 0.05  # the share of the old data whose labels may be scarce
_REMEDY = "Give the earlier data too, or leave out --from."

Sized = TypeVar("Sized", bound=NetworkSettings)


def check_old_labels(old: Sequence[str], counts: Counter[str], examples: int, parent: Learned, name: str) -> None:
    """A label that training never shows is soon never given. A new label needs the old ones' examples against it.

    `counts` are of the labels in the new data, in which this many `examples` have no new label.
    """
    if missing := [label for label in old if not counts[label]]:
        raise InputError(
            f"{name}: there is no example of {len(missing)} of the --from model's labels: {listed(missing)}. "
            f"The new model would forget them. {_REMEDY}"
        )
    new = sorted(counts.keys() - set(old))
    if old and new and examples < parent.count // 2:
        raise InputError(
            f"{name}: only {examples:,} examples are of the --from model's labels ({listed(old)}). "
            f"Adding {listed(new)} without harming them needs {parent.count // 2:,} or more. {_REMEDY}"
        )


def check_balance(shares: dict[str, float], counts: Counter[str], parent: Learned, name: str) -> None:
    """Labels that are far rarer in the new data than their `shares` of the old would lose to the others."""
    total = sum(counts[label] for label in shares)
    wanted = {label: share * min(total, parent.count) for label, share in shares.items()}
    scarce = [label for label in shares if wanted[label] >= _TELLING and counts[label] < _SCARCE * wanted[label]]
    if sum(shares[label] for label in scarce) > _HARMLESS * sum(shares.values()):
        raise InputError(
            f"{name}: {len(scarce)} of the --from model's labels have far fewer examples than the others: "
            f"{listed(scarce)}. The new model would seldom give them. {_REMEDY}"
        )


def with_fitting_rate(sized: Sized, given: NetworkSettings, examples: int, learned: Learned) -> Sized:
    """Lower the default learning rate to these examples' share of all that the model will have learned."""
    if given.learning_rate is not None:
        return sized
    assert sized.learning_rate is not None
    return replace(sized, learning_rate=sized.learning_rate * max(examples / learned.count, _LEAST_RATE))
