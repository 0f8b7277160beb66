"""Teach an encoder and whatever writes from it."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import ctc_loss, embedding

from seqwise.data.batches import Grid, ranges, similar_batches, starts_of
from seqwise.data.vocabulary import END
from seqwise.decoding.course import DecoderCourse
from seqwise.decoding.settings import MOST_EPOCHS, default_epochs
from seqwise.nn.export import export
from seqwise.nn.learner import GradientLearner, Lesson, inherit_weights, teaching
from seqwise.nn.optimizer import Recipe
from seqwise.nn.seq2seq import Seq2Seq
from seqwise.runtime.bundle import Bundle, Graph
from seqwise.search.ctc import BLANK
from seqwise.training.budget import Clock
from seqwise.training.learner import Workload

SMOOTHING = 0.1

Batch = tuple[np.ndarray, int]  # inputs, and a seed for all that is random about them


def learner_for(
    course: DecoderCourse, encoder: Callable[[], nn.Module], clock: Clock
) -> AbstractContextManager[GradientLearner]:
    return teaching(lambda: Seq2SeqLesson(course, encoder(), clock), course.settings, clock)


class Seq2SeqLesson(Lesson):
    network: Seq2Seq

    def __init__(self, course: DecoderCourse, encoder: nn.Module, clock: Clock) -> None:
        self.course, settings, targets = course, course.settings, course.targets
        assert settings.batch_tokens is not None
        self.starts, self.first_targets = starts_of(targets.lengths), starts_of(course.target_counts)
        self.sizes = np.add.reduceat(targets.lengths, self.first_targets)
        self.network = Seq2Seq(encoder, course)
        inherit_weights(self.network, course.inherited)
        steps = min(len(self.sizes), math.ceil(len(targets.values) / settings.batch_tokens))
        remembered = 25 if course.ctc_share else 3.5  # epochs. Sound is varied, and so is not learned by heart.
        self.recipe = Recipe.forgetting_in(remembered * steps, settings, course.vocabulary, boldness=2)
        self.workload = Workload(
            unit="tokens",
            steps_per_epoch=steps,
            default_epochs=course.epochs or default_epochs(len(targets.values)),
            validation_steps=10 + (8 if self.network.decoder else 1) * course.dev_size * steps / len(targets.lengths),
            fingerprint=course.fingerprint,
            most_epochs=max(MOST_EPOCHS, 4 * (course.epochs or 0)),
            chosen_by=course.chosen_by,
        )
        with clock.compiling():
            self.graphs = self._export()

    def batches(self, random: np.random.Generator) -> list[Batch]:
        batches = similar_batches(self.course.source_lengths, self.sizes, self.workload.steps_per_epoch, random)
        return list(zip(batches, random.integers(2**32, size=len(batches)).tolist(), strict=True))

    def loss(self, batch: Batch, device: torch.device) -> tuple[Tensor, int]:
        chosen, random, course, decoder = batch[0], np.random.default_rng(batch[1]), self.course, self.network.decoder
        sources, counts = course.sources(chosen, random), course.target_counts[chosen]
        targets, lengths = course.targets.take(ranges(self.first_targets[chosen], counts), self.starts)
        memory = self.network.encode(torch.from_numpy(sources.values).to(device), torch.from_numpy(sources.lengths))
        rows, _, mask = (torch.from_numpy(part).to(device) for part in Grid.of(sources.lengths))

        total = memory.new_zeros(())
        if decoder:
            candidates = decoder.tokens.draw(np.append(targets, END), random)
            inputs = candidates.embed(np.roll(targets, 1))  # Each target's END is the next one's first input.
            owners = np.arange(len(chosen)).repeat(counts)
            expected = decoder.read(inputs, lengths, owners, embedding(rows, memory), mask)
            writing = candidates.loss(expected, targets, np.arange(len(lengths)).repeat(lengths), SMOOTHING)
            total = total + (1 - course.ctc_share) * writing
        if course.ctc_share:
            scores = embedding(rows.T, self.network.spell(memory))  # (S, B, V)
            symbols = torch.from_numpy(targets[targets != END]).to(device)
            spelling = ctc_loss(scores, symbols, sources.lengths.tolist(), (lengths - 1).tolist(), BLANK, "sum")
            total = total + course.ctc_share * spelling
        return total, len(targets)

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        return self.course.finish(weights, self.graphs)

    def _export(self) -> dict[str, Graph]:
        network, step = self.network, self.course.sources(np.zeros(1, int), np.random.default_rng(0)).values[:1]
        source, architecture = (step.repeat(23, 0), np.array([7, 5, 11])), f"{network} {network.size} {step.shape}"
        with torch.no_grad():
            memory = torch.zeros_like(network.encode(*map(torch.from_numpy, source)))
        examples: dict[str, Sequence[Tensor | np.ndarray]] = {"encode": source}
        if network.output:
            examples["spell"] = (memory,)
        if network.decoder:
            grid, values = Grid.of(np.array([5, 6, 2])), memory[0].repeat(3, 11, 1)
            first = np.zeros(13, np.int64), network.decoder.zero_state(13)
            examples["step"] = (*first, values, values[..., 0] == 0, grid.rows, grid.cells)
        return {name: export(getattr(network, name), example, architecture) for name, example in examples.items()}
