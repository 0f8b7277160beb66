"""Fit the linear probe of a pretrained encoder. Cross-validation chooses its penalty."""

import re
from collections.abc import Sequence

import numpy as np

from seqwise.data.splits import stratified_folds
from seqwise.features.text.featurizer import TextFeaturizer
from seqwise.linear.calibration import fit_softmax
from seqwise.linear.probe import PENALTIES, Probe, fit_probes, probe_scores
from seqwise.linear.stacking import as_options, log_loss
from seqwise.tasks.classify.dataset import Dataset

_WORD_BREAK = re.compile(r"[_./-]+|(?<=[a-z])(?=[A-Z])")
_LEAST_NAMED = 0.5  # the share of the labels whose names must point to their own examples
_USUAL_PENALTY = 0.3
_USUAL_MIX = np.array([1.0, 0.2])
_MIX_L2 = 3.0


class ProbeFitter:
    def __init__(
        self, dataset: Dataset, vectors: np.ndarray, start: Probe | None, rating_spread: np.ndarray | None
    ) -> None:
        """`start` comes from the model given with `--from`. The new weights stay as near to its as they can."""
        self.labels = dataset.preprocessor.labels
        self.vectors = vectors
        self.targets = dataset.probabilities(np.arange(len(vectors)))
        if rating_spread is not None:
            self.targets = self.targets @ rating_spread
        self.sample_weight = dataset.sample_weight
        self.names = _label_name_vectors(dataset, vectors)
        self.penalty = _USUAL_PENALTY
        weights = np.zeros((vectors.shape[1] + 1, len(self.labels.names)), np.float32)
        self.start = Probe(weights, _USUAL_MIX if start is None else start.mix)
        if start is not None:
            weights[:, : start.weights.shape[1]] = start.weights
        self.mix = self.start.mix

    def tune(self, sample: np.ndarray, ngram_scores: np.ndarray) -> np.ndarray:
        """Choose the penalty and the mix. Given the n-grams' out-of-fold scores, return those of both models."""
        targets = self.targets[sample]
        folds = stratified_folds(targets.argmax(1))
        scores = np.zeros((len(PENALTIES), *targets.shape), np.float32)
        for fold in np.unique(folds):
            is_held_out = folds == fold
            for by_penalty, weights in zip(scores, self._fit(sample[~is_held_out], PENALTIES), strict=True):
                by_penalty[is_held_out] = probe_scores(weights, self.vectors[sample[is_held_out]])

        candidates = []
        for penalty, own_scores in zip(PENALTIES, scores, strict=True):
            members = np.stack([own_scores, ngram_scores], -1)
            features, options = as_options(members, targets, self.labels)
            scale = 1 / max(own_scores.std(), 1e-6)  # so that the prior on the mix suits every penalty
            mix = fit_softmax(features * [scale, 1], options, _USUAL_MIX, _MIX_L2).clip(0) * [scale, 1]
            candidates.append((log_loss(features @ mix, options), penalty, mix, members @ mix))
        _, self.penalty, self.mix, joined_scores = min(candidates, key=lambda candidate: candidate[0])
        return joined_scores

    def fit(self) -> Probe:
        penalties = [penalty for penalty in PENALTIES if penalty >= self.penalty]
        return Probe(self._fit(np.arange(len(self.targets)), penalties)[-1], self.mix)

    def _fit(self, chosen: np.ndarray, penalties: Sequence[float]) -> list[np.ndarray]:
        if not len(chosen):
            return [self.start.weights] * len(penalties)
        vectors = np.vstack([self.vectors[chosen], self.names])
        targets = np.vstack([self.targets[chosen], np.eye(len(self.names), len(self.labels.names), dtype=np.float32)])
        weights = np.append(self.sample_weight[chosen], np.ones(len(self.names)))
        several = self.labels.several
        return list(fit_probes(vectors, targets, weights, self.start.weights, several=several, penalties=penalties))


def _label_name_vectors(dataset: Dataset, vectors: np.ndarray) -> np.ndarray:
    """Return each label's name as one more example (K, D), or none if the names say little, as numbers do."""
    featurizer = dataset.preprocessor.featurizer
    assert isinstance(featurizer, TextFeaturizer)
    texts = [_WORD_BREAK.sub(" ", name).lower() for name in dataset.preprocessor.labels.names]
    names = featurizer.sentence_vectors(featurizer.encode(texts))
    class_means = dataset.targets.T @ vectors / dataset.targets.sum(0).clip(1)[:, None]
    similarities = (names - names.mean(0)) @ (class_means - class_means.mean(0)).T
    is_nearest = similarities.argmax(1) == np.arange(len(names))
    has_words = all(any(map(str.isalpha, text)) for text in texts)
    return names if has_words and is_nearest.mean() > _LEAST_NAMED else names[:0]
