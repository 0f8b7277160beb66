"""Teach a tagger: from records to batches, a loss, and scored snapshots."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from seqwise.data.batches import ranges, shuffled_batches, starts_of
from seqwise.nn.export import export
from seqwise.nn.learner import GradientLearner, inherit_weights, training_state
from seqwise.runtime.bundle import Bundle
from seqwise.search.calibration import Calibration
from seqwise.tasks.tag import scoring
from seqwise.tasks.tag.course import Course
from seqwise.tasks.tag.decoder import Decoder
from seqwise.tasks.tag.network import TagNetwork, K
from seqwise.tasks.tag.settings import ARCHITECTURE, default_epochs
from seqwise.tasks.tag.swapping import Swapper
from seqwise.training.budget import Clock
from seqwise.training.learner import Workload, fingerprint

Batch = tuple[np.ndarray, np.ndarray]  # tokens' rows, and sentences' lengths


@contextlib.contextmanager
def learner_for(course: Course, clock: Clock) -> Iterator[GradientLearner]:
    with training_state(course.settings):
        yield GradientLearner(TagLesson(course, clock), course.settings, clock)


class TagLesson:
    def __init__(self, course: Course, clock: Clock) -> None:
        self.course = course
        settings, preparation = course.settings, course.preparation
        assert settings.batch_tokens is not None
        self.inputs = preparation.lexicon.encode([sentence.words for sentence in course.train])
        self.dev_inputs = (
            preparation.lexicon.encode([sentence.words for sentence in course.dev]) if course.dev else None
        )
        self.states = np.concatenate([preparation.states.encode(s.spans, len(s.words)) for s in course.train])
        self.swapper = Swapper(preparation.states, self.states, self.inputs.lengths)
        self.network = TagNetwork(settings, preparation.lexicon, preparation.states, course.vectors, self.inputs)
        if course.inherited:
            inherit_weights(self.network, course.inherited)

        tokens = len(self.states)
        steps = min(len(course.train), math.ceil(tokens / settings.batch_tokens))
        self.workload = Workload(
            unit="tokens",
            steps_per_epoch=steps,
            default_epochs=default_epochs(tokens),
            validation_steps=10 + 0.6 * steps * sum(len(sentence.words) for sentence in course.dev) / tokens,
            fingerprint=fingerprint(*self.inputs, self.states, course.vectors, str((course.dev, preparation.saved()))),
        )
        example = preparation.lexicon.encode([list("abc"), list("de"), list("abcdefg")])
        architecture = str([getattr(settings, name) for name in ARCHITECTURE] + [course.vectors.shape[1], K])
        with clock.compiling():
            self.graph = export(self.network, tuple(map(torch.from_numpy, example)), architecture)

    def batches(self, random: np.random.Generator) -> list[Batch]:
        rows, lengths = self.swapper.retell(K.get("swap", 0), random)
        starts, batches = starts_of(lengths), shuffled_batches(lengths, self.workload.steps_per_epoch, random)
        return [(ranges(starts[batch], lengths[batch]), lengths[batch]) for batch in batches]

    def loss(self, batch: Batch, device: torch.device) -> tuple[Tensor, int]:
        rows, lengths = batch
        inputs = (
            self.inputs.select(rows, lengths).rows
            if 0
            else [torch.from_numpy(a).to(device) for a in self.inputs.select(rows, lengths)]
        )
        emissions = self.network(*inputs)
        if K.get("margin"):
            emissions = emissions - K["margin"] * torch.nn.functional.one_hot(
                torch.from_numpy(self.states[rows]), emissions.shape[1]
            )
        loss = self.network.crf.loss(emissions, lengths, self.states[rows])
        if K.get("ls"):
            loss = loss - K["ls"] * emissions.log_softmax(1).mean(1).sum()
        return loss, len(rows)

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        course = self.course
        bundle = Bundle("tag", course.settings.saved(), course.preparation.saved(), weights, {"scores": self.graph})
        if self.dev_inputs is None:
            return bundle
        uncalibrated = dataclasses.replace(course.preparation, calibration=Calibration())
        found = Decoder(bundle, uncalibrated, course.settings.threads)(self.dev_inputs)
        scores = scoring.score(course.dev, found, uncalibrated.scheme)
        bundle.scores = {name: scores[name] for name in ("f1", "precision", "recall", "accuracy")}
        bundle.preparation["calibration"] = Calibration.fit(*scoring.confidences_and_hits(course.dev, found))
        return bundle
