"""What the n-gram path finds out about the data before the network starts."""

import logging
from typing import NamedTuple

import numpy as np

from seqwise.data.splits import LEAST_DEV
from seqwise.linear.ngrams import LinearNgramModel, NgramFitter
from seqwise.linear.stacking import Stacker, stack_member_logits
from seqwise.tasks.classify.dataset import Dataset

NEIGHBOUR = 0.2  # How much a rating also teaches the ratings next to it.

_MOST_CROSS_VALIDATED = 3000
_COVERAGE = 0.7

log = logging.getLogger(__name__)


class LinearFit(NamedTuple):
    ngrams: LinearNgramModel
    stacker: Stacker  # to use as far as a dev split does not say better
    spread: np.ndarray | None = None  # (K, K) the soft target for each rating


def fit_linear_model(dataset: Dataset) -> LinearFit:
    labels = dataset.preprocessor.labels
    inherited = dataset.inherited
    start = LinearNgramModel.from_dict(inherited) if inherited else None
    fitter = NgramFitter(dataset.preprocessor.featurizer, dataset.inputs, dataset.targets, start)
    if not len(fitter.start.hashes):
        return LinearFit(fitter.fit(), Stacker())
    # What the --from model has learned is in its weights already, so leaving it out of a fold would hide nothing.
    new = np.flatnonzero(dataset.is_new)
    is_mostly_new = len(new) >= max(dataset.learned.count / 2, LEAST_DEV)
    if inherited and not (is_mostly_new and _coverage(dataset.targets[new], labels.shares) >= _COVERAGE):
        return LinearFit(_continued(fitter, dataset), dataset.preprocessor.stacker, _soft_targets(labels.ratings))
    chosen = np.random.default_rng(0).permutation(new)[:_MOST_CROSS_VALIDATED]
    scores = fitter.held_out_scores(chosen)
    targets = dataset.targets[chosen]
    member_logits = stack_member_logits(np.zeros_like(scores), scores, labels)
    alone = Stacker(0, 2).fitted(member_logits, targets, labels, l2=1)
    guessed = alone.log_probabilities(member_logits, labels)
    if not dataset.dev:
        accuracy = (labels.chosen(np.exp(guessed)) == targets).all(1).mean()
        log.info("By cross-validation, the n-gram path alone has an accuracy of %.2f.", accuracy)

    # A network that has memorised a few examples sounds sure of anything. It is trusted as far as the data is
    # plentiful, or so clear that n-grams learn it too.
    skill = 1 - guessed[targets].sum() / (targets @ np.log(labels.shares)).sum()
    trust = float(np.clip(max(len(dataset.targets) / 3000, skill / 2), 0.02, 0.4))
    others = np.array(alone._replace(ngrams=max(alone.ngrams, 0.5))[1:])
    stacker = Stacker(trust, *(1 - trust / 2) * others)
    return LinearFit(fitter.fit(), stacker, _soft_targets(labels.ratings))


def _continued(fitter: NgramFitter, dataset: Dataset) -> LinearNgramModel:
    """Examples that are mostly of a few labels would pull every input to those, so they move the weights less."""
    fitted = fitter.fit()
    if dataset.targets.shape[1] > len(dataset.inherited["output.bias"]):  # A new label has to be learned in full.
        return fitted
    step = _coverage(dataset.targets, dataset.preprocessor.labels.shares) ** 2
    weights = fitter.start.weights + step * (fitted.weights - fitter.start.weights)
    return fitted._replace(weights=weights.astype(np.float16))


def _coverage(targets: np.ndarray, shares: list[float]) -> float:
    """From 0 to 1, how nearly these examples are spread over the labels as all the data is."""
    return float(np.minimum(targets.mean(0), shares).sum() / sum(shares))


def _soft_targets(ratings: list[float] | None) -> np.ndarray | None:
    if not ratings:
        return None
    ranks = np.argsort(ratings).argsort()
    distances = np.abs(ranks[:, None] - ranks)
    shares = NEIGHBOUR ** np.square(distances)
    return (shares / shares.sum(1, keepdims=True)).astype(np.float32)
