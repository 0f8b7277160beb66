"""Teach a classifier: the n-gram path at once, then the network step by step."""

import dataclasses
import math
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqwise.data.batches import Ragged, shuffled_batches, starts_of
from seqwise.kernels.shuffling import shuffle_keeping_pairs
from seqwise.nn.export import export
from seqwise.nn.layers import max_pool
from seqwise.nn.learner import GradientLearner, Lesson, inherit_weights, teaching
from seqwise.nn.optimizer import Recipe
from seqwise.runtime.bundle import Bundle
from seqwise.tasks.classify import scoring
from seqwise.tasks.classify.course import Course
from seqwise.tasks.classify.groundwork import lay_groundwork
from seqwise.tasks.classify.network import ClassifyNetwork
from seqwise.tasks.classify.scorer import PIECE, Scorer
from seqwise.tasks.classify.settings import LARGE, default_epochs
from seqwise.training.budget import Clock
from seqwise.training.learner import Workload, fingerprint

SMOOTHING = 0.02
MOST_PIECES = 16  # Each pass over a longer input reads a random choice of its pieces.

Batch = tuple[np.ndarray, int]  # examples, and a seed for varying them


def learner_for(course: Course, clock: Clock) -> AbstractContextManager[GradientLearner]:
    return teaching(lambda: ClassifyLesson(course, clock), course.settings, clock)


class ClassifyLesson(Lesson):
    network: ClassifyNetwork

    def __init__(self, course: Course, clock: Clock) -> None:
        self.course, self.front_end, self.labels = course, course.preparation.front_end, course.preparation.labels
        inputs, settings = course.inputs, course.settings
        assert settings.batch_tokens is not None
        self.starts = starts_of(inputs.lengths)
        self.dev_inputs = self.front_end.encode([example.input for example in course.dev]) if course.dev else None
        self.ngrams, self.blend, self.spread = lay_groundwork(course)
        self.network = ClassifyNetwork(course)
        inherit_weights(self.network, course.inherited)

        size, dev_size = len(inputs.values), len(self.dev_inputs.values) if self.dev_inputs else 0
        steps = min(len(self.starts), math.ceil(size / settings.batch_tokens))
        # Muon learns faster, which on a small text only means memorising it sooner.
        table_rate = float(np.clip(0.15 * (150_000 / size) ** 0.4, 0.15, 1)) if size < LARGE else 0.4
        self.recipe = Recipe(table_rate, muon=settings.kind != "text" or size >= LARGE)
        self.workload = Workload(
            unit="examples",
            steps_per_epoch=steps,
            default_epochs=default_epochs(size, settings.kind),
            validation_steps=10 + 0.6 * steps * dev_size / size,
            fingerprint=fingerprint(
                *inputs, *(self.dev_inputs or ()), course.targets, course.vectors, str(course.preparation.saved())
            ),
            chosen_by="log_loss",
            most_epochs=2 * default_epochs(size, settings.kind),
        )
        steps_example = self.front_end.steps(inputs.take(self.starts[:1]))[0].values[:1].repeat(19, 0)
        architecture = f"{self.network} {course.vectors.shape[1]} {steps_example.shape}"
        with clock.compiling():
            self.graphs = {
                "summarise": export(self.network.summarise, (steps_example, np.array([5, 3, 11])), architecture),
                "decide": export(self.network.decide, (torch.zeros(3, len(self.network.output.weight)),), architecture),
            }

    def batches(self, random: np.random.Generator) -> list[Batch]:
        batches = shuffled_batches(self.course.inputs.lengths, self.workload.steps_per_epoch, random)
        return list(zip(batches, random.integers(2**32, size=len(batches)).tolist(), strict=True))

    def loss(self, batch: Batch, device: torch.device) -> tuple[Tensor, int]:
        chosen, random = batch[0], np.random.default_rng(batch[1])
        pieces, counts = self._pieces(chosen, random)
        summaries = self.network.summarise(torch.from_numpy(pieces.values).to(device), torch.from_numpy(pieces.lengths))
        scores = self.network.decide(max_pool(summaries, torch.from_numpy(counts)))
        hard = self.course.targets[chosen].astype(np.float32)
        targets = torch.from_numpy(hard if self.spread is None else hard @ self.spread).to(device)
        if self.labels.several:
            return functional.binary_cross_entropy_with_logits(scores, targets, reduction="sum"), len(chosen)
        return functional.cross_entropy(scores, targets, reduction="sum", label_smoothing=SMOOTHING), len(chosen)

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        course, preparation = self.course, dataclasses.replace(self.course.preparation, blend=self.blend)
        weights |= self.ngrams.arrays() | course.learned.arrays()
        bundle = Bundle("classify", course.settings.saved(), preparation.saved(), weights, self.graphs)
        self.front_end.add_to(bundle)
        if self.dev_inputs is not None:
            views = Scorer(bundle, preparation, course.settings.threads).views(self.dev_inputs)
            bundle.preparation["blend"] = blend = self.blend.fitted(views, self.labels.targets(course.dev), self.labels)
            bundle.scores = scoring.score(course.dev, np.exp(blend.log_probabilities(views, self.labels)), self.labels)
            del bundle.scores["per_label"], bundle.scores["calibration_error"]
        return bundle

    def _pieces(self, chosen: np.ndarray, random: np.random.Generator) -> tuple[Ragged, np.ndarray]:
        """What the network reads of these examples, and how many of the pieces belong to each."""
        inputs = self.course.inputs.take(chosen, self.starts)
        if self.course.settings.shuffled_negatives:  # Negatives come last, and are new each time.
            is_negative = (chosen >= len(self.starts) // 2).repeat(inputs.lengths)
            inputs = Ragged(
                np.where(is_negative, shuffle_keeping_pairs(*inputs, random), inputs.values), inputs.lengths
            )
        steps, copies = self.front_end.steps(inputs, random)
        pieces, counts = steps.cut(PIECE)
        counts = counts.reshape(-1, copies).sum(1)
        if counts.max() <= MOST_PIECES:
            return pieces, counts
        kept = [
            start + random.permutation(count)[:MOST_PIECES]
            for start, count in zip(starts_of(counts), counts, strict=True)
        ]
        return pieces.take(np.concatenate(kept)), counts.clip(max=MOST_PIECES)
