"""Fit the linear model before the network trains, and choose how to stack the two."""

import logging
from typing import NamedTuple, TypeVar

import numpy as np

from seqwise.data.splits import LEAST_DEV
from seqwise.linear.ngrams import LinearNgramModel, NgramFitter
from seqwise.linear.probe import Probe
from seqwise.linear.stacking import Stacker, stack_member_logits
from seqwise.tasks.classify.dataset import Dataset
from seqwise.tasks.classify.probe_fit import ProbeFitter

_NEIGHBOUR_WEIGHT = 0.2  # A rating's soft target gives the ratings next to it this much of its own weight.

_LEAST_LEAD = 0.01  # The SVM divides by each weight.
_MOST_CROSS_VALIDATED = 3000
_LEAST_COVERAGE = 0.7  # With --from, new examples need this much `_coverage` to set the stacker's weights anew.

_PLENTIFUL_EXAMPLES = 3000
_LEAST_NETWORK_WEIGHT = 0.02
_MOST_NETWORK_WEIGHT = 0.4
_LEAST_NGRAM_WEIGHT = 0.5
_STUDENT_NETWORK_WEIGHT = 0.75  # The network follows a teacher better than n-grams do.

Linear = TypeVar("Linear", LinearNgramModel, Probe)

log = logging.getLogger(__name__)


class LinearFit(NamedTuple):
    ngrams: LinearNgramModel
    stacker: Stacker  # the starting weights, which a dev split may refine
    soft_targets: np.ndarray | None = None  # (K, K) the soft target for each rating
    probe: Probe | None = None  # with a pretrained encoder


def fit_linear_model(dataset: Dataset) -> LinearFit:
    labels = dataset.preprocessor.labels
    inherited = dataset.inherited
    start = LinearNgramModel.from_dict(inherited) if inherited else None
    weights = _svm_weights(dataset)
    fitter = NgramFitter(dataset.preprocessor.featurizer, dataset.inputs, dataset.targets, weights, start)
    soft_targets = None if dataset.is_student else _soft_targets(labels.ratings)  # A teacher's are spread already.
    probe_fitter = None
    vectors = dataset.preprocessor.featurizer.sentence_vectors(dataset.inputs)
    if vectors.size:
        probe_fitter = ProbeFitter(dataset, vectors, Probe.from_dict(inherited), soft_targets)
    elif not len(fitter.start.hashes):
        return LinearFit(fitter.fit(), Stacker())

    # What the --from model has learned is in its weights already, so leaving it out of a fold would hide nothing.
    new = np.flatnonzero(dataset.is_new)
    if inherited and not _are_representative(new, dataset):
        step = _fine_tuning_step(dataset)
        ngrams = _part_way(fitter.start, fitter.fit(), step)
        probe = _part_way(probe_fitter.start, probe_fitter.fit(), step) if probe_fitter else None
        return LinearFit(ngrams, dataset.preprocessor.stacker, soft_targets, probe)
    sample = np.random.default_rng(0).permutation(new)[:_MOST_CROSS_VALIDATED]
    scores = fitter.held_out_scores(sample)
    if probe_fitter:
        scores = probe_fitter.tune(sample, scores)
    stacker = _cross_validated_stacker(scores, dataset, sample, has_probe=probe_fitter is not None)
    return LinearFit(fitter.fit(), stacker, soft_targets, probe_fitter.fit() if probe_fitter else None)


def _svm_weights(dataset: Dataset) -> np.ndarray:
    """Return each example's weight. An SVM learns one label, so a soft target counts by that label's lead."""
    if dataset.soft_targets is None:
        return dataset.sample_weight
    own = np.where(dataset.targets, dataset.soft_targets, 1).min(1)
    rival = np.where(dataset.targets, 0, dataset.soft_targets).max(1)
    return dataset.sample_weight * np.maximum(own - rival, _LEAST_LEAD) ** 2


def _are_representative(indices: np.ndarray, dataset: Dataset) -> bool:
    """Return whether these examples are many enough, and varied enough in label, to stand for all the data."""
    if len(indices) < max(dataset.learned.count / 2, LEAST_DEV):
        return False
    return _coverage(dataset.targets[indices], dataset.preprocessor.labels.shares) >= _LEAST_COVERAGE


def _cross_validated_stacker(scores: np.ndarray, dataset: Dataset, sample: np.ndarray, has_probe: bool) -> Stacker:
    """Calibrate the linear model on its out-of-fold scores, then make room for the network."""
    labels = dataset.preprocessor.labels
    targets = dataset.targets[sample]
    member_logits = stack_member_logits(np.zeros_like(scores), scores, labels)
    start = Stacker(network=0, ngrams=1 if has_probe else 2)  # A probe's scores are logits already.
    linear_only = start.fit(member_logits, dataset.probabilities(sample), labels, l2=1)
    log_probabilities = linear_only.log_probabilities(member_logits, labels)
    if not dataset.dev and not dataset.is_student:  # A teacher's labels give no true score.
        is_right = (labels.chosen(np.exp(log_probabilities)) == targets).all(1)
        whose = "the teacher's" if dataset.unlabelled else "the"
        kind = "linear" if has_probe else "n-gram"
        log.info("By cross-validation, %s %s model alone has an accuracy of %.2f.", whose, kind, is_right.mean())

    if dataset.is_student:
        return Stacker(_STUDENT_NETWORK_WEIGHT, (1 - _STUDENT_NETWORK_WEIGHT) * linear_only.ngrams)

    # A network that has memorised a few examples sounds sure of anything. It is trusted as far as the data is
    # plentiful, or so clear that n-grams learn it too.
    log_likelihood = log_probabilities[targets].sum()
    prior_log_likelihood = (targets @ np.log(labels.shares)).sum()
    pseudo_r2 = 1 - log_likelihood / prior_log_likelihood
    trust = max(len(dataset.targets) / _PLENTIFUL_EXAMPLES, pseudo_r2 / 2)
    network_weight = float(np.clip(trust, _LEAST_NETWORK_WEIGHT, _MOST_NETWORK_WEIGHT))

    linear_only = linear_only._replace(ngrams=max(linear_only.ngrams, _LEAST_NGRAM_WEIGHT))
    other_weights = (1 - network_weight / 2) * np.array(linear_only[1:])
    return Stacker(network_weight, *other_weights)


def _fine_tuning_step(dataset: Dataset) -> float:
    """Return how far, from 0 to 1, to move the --from model's weights towards those that fit the data.

    Examples that are mostly of a few labels would pull every input to those, so they move the weights less.
    """
    has_new_label = dataset.targets.shape[1] > len(dataset.inherited["output.bias"])
    if has_new_label:  # It has to be learned in full.
        return 1
    return _coverage(dataset.targets, dataset.preprocessor.labels.shares) ** 2


def _part_way(start: Linear, fitted: Linear, step: float) -> Linear:
    weights = start.weights + step * (fitted.weights - start.weights)
    return fitted._replace(weights=weights.astype(fitted.weights.dtype))


def _coverage(targets: np.ndarray, shares: list[float]) -> float:
    """Return the overlap, from 0 to 1, between these examples' distribution of labels and that of all the data."""
    return float(np.minimum(targets.mean(0), shares).sum() / sum(shares))


def _soft_targets(ratings: list[float] | None) -> np.ndarray | None:
    """Return each rating's target distribution (K, K), or None if the labels are not ordered."""
    if not ratings:
        return None
    ranks = np.argsort(ratings).argsort()
    distances = np.abs(ranks[:, None] - ranks)
    weights = _NEIGHBOUR_WEIGHT ** np.square(distances)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)
