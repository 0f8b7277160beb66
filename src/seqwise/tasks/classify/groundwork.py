"""What the n-gram path finds out about the data before the network starts."""

import logging
from typing import NamedTuple

import numpy as np

from seqwise.tasks.classify.blend import Blend, views_of
from seqwise.tasks.classify.course import Course
from seqwise.tasks.classify.ngram_fitting import NgramFitter
from seqwise.tasks.classify.ngrams import NgramPath

NEIGHBOUR = 0.2  # How much a rating also teaches the ratings next to it.

_MOST_CROSS_VALIDATED = 3000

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
    chosen = np.random.default_rng(0).permutation(len(course.targets))[:_MOST_CROSS_VALIDATED]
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
    return Groundwork(fitter.fit(), blend, _spread(labels.ratings, targets.argmax(1), guessed.argmax(1)))


def _spread(ratings: list[float] | None, true: np.ndarray, guessed: np.ndarray) -> np.ndarray | None:
    """None if the numbers only name classes, as when mistakes fall no nearer to the truth than by chance."""
    if not ratings:
        return None
    ranks = np.argsort(ratings).argsort()
    distances = np.abs(ranks[:, None] - ranks)
    by_chance = np.outer(*(np.bincount(side, minlength=len(ranks)) for side in (true, guessed))) * (distances > 0)
    off_by, mistakes = distances[true, guessed].sum(), (true != guessed).sum()
    if off_by * by_chance.sum() >= 0.95 * mistakes * (by_chance * distances).sum():
        return None
    shares = NEIGHBOUR ** np.square(distances)
    return (shares / shares.sum(1, keepdims=True)).astype(np.float32)
