"""What the n-gram path finds out about the data before the network starts."""

import logging
from typing import NamedTuple

import numpy as np

from seqwise.data.splits import LEAST_DEV
from seqwise.tasks.classify.blend import Blend, views_of
from seqwise.tasks.classify.course import Course
from seqwise.tasks.classify.ngram_fitting import NgramFitter
from seqwise.tasks.classify.ngrams import NgramPath

NEIGHBOUR = 0.2  # How much a rating also teaches the ratings next to it.

_MOST_CROSS_VALIDATED = 3000
_COVERAGE = 0.7

log = logging.getLogger(__name__)


class Groundwork(NamedTuple):
    ngrams: NgramPath
    blend: Blend  # to use as far as a dev split does not say better
    spread: np.ndarray | None = None  # (K, K) the soft target for each rating


def lay_groundwork(course: Course) -> Groundwork:
    labels, inherited = course.preparation.labels, course.inherited
    start = NgramPath.restored(inherited) if inherited else None
    fitter = NgramFitter(course.preparation.front_end, course.inputs, course.targets, start)
    if not len(fitter.start.hashes):
        return Groundwork(fitter.fit(), Blend())
    # What the --from model has learned is in its weights already, so leaving it out of a fold would hide nothing.
    new = np.flatnonzero(course.is_new)
    is_mostly_new = len(new) >= max(course.learned.count / 2, LEAST_DEV)
    if inherited and not (is_mostly_new and _coverage(course.targets[new], labels.shares) >= _COVERAGE):
        return Groundwork(_continued(fitter, course), course.preparation.blend, _soft_targets(labels.ratings))
    chosen = np.random.default_rng(0).permutation(new)[:_MOST_CROSS_VALIDATED]
    scores, targets = fitter.held_out_scores(chosen), course.targets[chosen]
    views = views_of(np.zeros_like(scores), scores, labels)
    alone = Blend(0, 2).fitted(views, targets, labels, firmness=1)
    guessed = alone.log_probabilities(views, labels)
    if not course.dev:
        accuracy = (labels.chosen(np.exp(guessed)) == targets).all(1).mean()
        log.info("By cross-validation, the n-gram path alone has an accuracy of %.2f.", accuracy)

    # A network that has memorised a few examples sounds sure of anything. It is trusted as far as the data is
    # plentiful, or so clear that n-grams learn it too.
    skill = 1 - guessed[targets].sum() / (targets @ np.log(labels.shares)).sum()
    trust = float(np.clip(max(len(course.targets) / 3000, skill / 2), 0.02, 0.4))
    others = np.array(alone._replace(ngrams=max(alone.ngrams, 0.5))[1:])
    blend = Blend(trust, *(1 - trust / 2) * others)
    return Groundwork(fitter.fit(), blend, _soft_targets(labels.ratings))


def _continued(fitter: NgramFitter, course: Course) -> NgramPath:
    """Examples that are mostly of a few labels would pull every input to those, so they move the weights less."""
    fitted = fitter.fit()
    if course.targets.shape[1] > len(course.inherited["output.bias"]):  # A new label has to be learned in full.
        return fitted
    step = _coverage(course.targets, course.preparation.labels.shares) ** 2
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
