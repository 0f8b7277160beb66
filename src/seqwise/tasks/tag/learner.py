"""Teach a tagger: from records to batches, a loss, and scored snapshots."""

import dataclasses
import math
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor

from seqwise.data.batches import ranges, shuffled_batches, starts_of
from seqwise.nn.export import export
from seqwise.nn.learner import GradientLearner, Lesson, inherit_weights, teaching
from seqwise.nn.optimizer import Recipe
from seqwise.runtime.bundle import Bundle
from seqwise.search.calibration import Calibration
from seqwise.tasks.tag import casing, scoring
from seqwise.tasks.tag.course import Course
from seqwise.tasks.tag.finder import SpanFinder
from seqwise.tasks.tag.network import TagNetwork
from seqwise.tasks.tag.settings import default_epochs
from seqwise.tasks.tag.swapping import Swapper
from seqwise.training.budget import Clock
from seqwise.training.learner import Workload, fingerprint

SMOOTHING = 0.02

Batch = tuple[np.ndarray, np.ndarray, np.ndarray]  # tokens' rows, sentences' lengths, and the words that are shown


def learner_for(course: Course, clock: Clock) -> AbstractContextManager[GradientLearner]:
    return teaching(lambda: TagLesson(course, clock), course.settings, clock)


class TagLesson(Lesson):
    network: TagNetwork

    def __init__(self, course: Course, clock: Clock) -> None:
        self.course = course
        settings, lexicon, states = course.settings, course.preparation.lexicon, course.preparation.states
        assert settings.batch_tokens is not None
        self.inputs, self.recased = lexicon.encode_every_form([sentence.words for sentence in course.train])
        self.dev_inputs = lexicon.encode([sentence.words for sentence in course.dev]) if course.dev else None
        self.path = np.concatenate([states.encode(sentence.spans, len(sentence.words)) for sentence in course.train])
        self.swapper = Swapper(states, self.path, self.inputs.lengths)
        self.network = TagNetwork(course, self.inputs, self.recased)
        inherit_weights(self.network, course.inherited)

        tokens, dev_tokens = len(self.path), sum(len(sentence.words) for sentence in course.dev)
        steps = min(len(course.train), math.ceil(tokens / settings.batch_tokens))
        # Embeddings that learn fast memorise the training names before the context is learned.
        self.recipe = Recipe(table_rate=min(1, 0.1 * (200_000 / tokens) ** 0.4))
        self.workload = Workload(
            unit="tokens",
            steps_per_epoch=steps,
            default_epochs=default_epochs(tokens),
            validation_steps=10 + 0.6 * steps * dev_tokens / tokens,
            fingerprint=fingerprint(
                *self.inputs, self.path, course.vectors, str((course.dev, course.preparation.saved()))
            ),
        )
        example = lexicon.encode([list("abc"), list("de"), list("abcdefg")])
        architecture = f"{self.network.recurrent} {course.vectors.shape[1]} {self.network.pairs is None}"
        with clock.compiling():
            self.graph = export(self.network, example, architecture)

    def batches(self, random: np.random.Generator) -> list[Batch]:
        rows, lengths = self.swapper.retell(random)
        starts, batches = starts_of(lengths), shuffled_batches(lengths, self.workload.steps_per_epoch, random)
        words = self.recased[casing.draw_forms(lengths, random), self.inputs.tokens[rows]]
        places = [ranges(starts[batch], lengths[batch]) for batch in batches]
        return [(rows[own], lengths[batch], words[own]) for batch, own in zip(batches, places, strict=True)]

    def loss(self, batch: Batch, device: torch.device) -> tuple[Tensor, int]:
        rows, lengths, words = batch
        features = self.inputs.select(rows, lengths, words)
        emissions = self.network(*(torch.from_numpy(array).to(device) for array in features))
        return self.network.crf.loss(emissions, lengths, self.path[rows], SMOOTHING), len(rows)

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        course = self.course
        weights |= course.learned.arrays()
        bundle = Bundle("tag", course.settings.saved(), course.preparation.saved(), weights, {"scores": self.graph})
        if self.dev_inputs is None:
            return bundle
        uncalibrated = dataclasses.replace(course.preparation, calibration=Calibration())
        found = SpanFinder(bundle, uncalibrated, course.settings.threads).by_sentence(self.dev_inputs)
        scores = scoring.score(course.dev, found, uncalibrated.scheme)
        bundle.scores = {name: scores[name] for name in ("f1", "precision", "recall", "accuracy")}
        bundle.preparation["calibration"] = Calibration.fit(*scoring.confidences_and_hits(course.dev, found))
        return bundle
