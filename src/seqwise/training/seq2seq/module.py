"""The batches and the loss of an encoder with the attention decoder, with CTC, or with both."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import ctc_loss, embedding

from seqwise.core.bundle import Bundle, Graph
from seqwise.core.clock import Clock
from seqwise.data.batches import Grid, ranges, similar_batches, starts_of
from seqwise.decoding.ctc import BLANK
from seqwise.features.text.vocabulary import END
from seqwise.nn.embedders.tokens import TiedEmbedding
from seqwise.nn.export import export
from seqwise.nn.heads.decoder import Decoder
from seqwise.nn.layers import Dense
from seqwise.nn.saved_names import SavedNames
from seqwise.nn.seq2seq import Seq2Seq
from seqwise.training.gradient import GradientTrainer, TrainingModule, gradient_trainer, inherit_weights
from seqwise.training.optimizer import OptimizerConfig
from seqwise.training.seq2seq.dataset import Seq2SeqDataset
from seqwise.training.seq2seq.settings import MOST_EPOCHS, default_epochs
from seqwise.training.trainer import TrainingPlan

SMOOTHING = 0.1

SAVED_NAMES = SavedNames({"encoder.tokens.weight": "encoder.table", "encoder.embedder.": "encoder.reader."})
Batch = tuple[np.ndarray, int]  # inputs, and a seed for all that is random about them


def trainer_for(
    dataset: Seq2SeqDataset, encoder: Callable[[], nn.Module], clock: Clock
) -> AbstractContextManager[GradientTrainer]:
    return gradient_trainer(lambda: Seq2SeqModule(dataset, encoder(), clock), dataset.settings, clock)


def _network_for(encoder: nn.Module, dataset: Seq2SeqDataset) -> Seq2Seq:
    settings = dataset.settings
    sizes = settings.sizes()
    decoder = None
    if dataset.ctc_share < 1:
        assert settings.attention is not None
        counts = np.bincount(dataset.targets.values, minlength=dataset.vocabulary)
        tokens = TiedEmbedding(counts, sizes.hidden)
        decoder = Decoder(tokens, sizes.cell, settings.attention, settings.stepwise, sizes.dropout)
    ctc_output = Dense(sizes.hidden, dataset.vocabulary) if dataset.ctc_share else None
    return Seq2Seq(encoder, sizes.hidden, decoder, ctc_output)


class Seq2SeqModule(TrainingModule):
    network: Seq2Seq

    def __init__(self, dataset: Seq2SeqDataset, encoder: nn.Module, clock: Clock) -> None:
        self.dataset = dataset
        settings = dataset.settings
        targets = dataset.targets
        assert settings.batch_tokens is not None
        self.starts = starts_of(targets.lengths)
        self.first_targets = starts_of(dataset.target_counts)
        self.sizes = np.add.reduceat(targets.lengths, self.first_targets)
        self.network = _network_for(encoder, dataset)
        inherit_weights(self.network, SAVED_NAMES.from_file(dataset.inherited, self.network))
        steps = min(len(self.sizes), math.ceil(len(targets.values) / settings.batch_tokens))
        remembered = 25 if dataset.ctc_share else 3.5  # epochs. Sound is varied, and so is not learned by heart.
        self.optimizer_config = OptimizerConfig.forgetting_in(
            remembered * steps, settings, dataset.vocabulary, boldness=2
        )
        self.plan = TrainingPlan(
            unit="tokens",
            steps_per_epoch=steps,
            default_epochs=dataset.epochs or default_epochs(len(targets.values)),
            validation_steps=10 + (8 if self.network.decoder else 1) * dataset.dev_size * steps / len(targets.lengths),
            fingerprint=dataset.fingerprint,
            most_epochs=max(MOST_EPOCHS, 4 * (dataset.epochs or 0)),
            chosen_by=dataset.chosen_by,
        )
        with clock.compiling():
            self.graphs = self._export()

    def batches(self, random: np.random.Generator) -> list[Batch]:
        batches = similar_batches(self.dataset.source_lengths, self.sizes, self.plan.steps_per_epoch, random)
        return list(zip(batches, random.integers(2**32, size=len(batches)).tolist(), strict=True))

    def loss(self, batch: Batch, device: torch.device) -> tuple[Tensor, int]:
        chosen = batch[0]
        random = np.random.default_rng(batch[1])
        dataset = self.dataset
        decoder = self.network.decoder
        sources = dataset.sources(chosen, random)
        counts = dataset.target_counts[chosen]
        targets, lengths = dataset.targets.take(ranges(self.first_targets[chosen], counts), self.starts)
        memory = self.network.encode(torch.from_numpy(sources.values).to(device), torch.from_numpy(sources.lengths))
        rows, _, mask = (torch.from_numpy(part).to(device) for part in Grid.of(sources.lengths))

        total = memory.new_zeros(())
        if decoder:
            candidates = decoder.tokens.draw(np.append(targets, END), random)
            inputs = candidates.embed(np.roll(targets, 1))  # Each target's END is the next one's first input.
            segment_ids = np.arange(len(chosen)).repeat(counts)
            expected = decoder.read(inputs, lengths, segment_ids, embedding(rows, memory), mask)
            writing = candidates.loss(expected, targets, np.arange(len(lengths)).repeat(lengths), SMOOTHING)
            total = total + (1 - dataset.ctc_share) * writing
        if dataset.ctc_share:
            scores = embedding(rows.T, self.network.spell(memory))  # (S, B, V)
            symbols = torch.from_numpy(targets[targets != END]).to(device)
            spelling = ctc_loss(scores, symbols, sources.lengths.tolist(), (lengths - 1).tolist(), BLANK, "sum")
            total = total + dataset.ctc_share * spelling
        return total, len(targets)

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        return self.dataset.finish(SAVED_NAMES.to_file(weights), self.graphs)

    def _export(self) -> dict[str, Graph]:
        network = self.network
        step = self.dataset.sources(np.zeros(1, int), np.random.default_rng(0)).values[:1]
        source = (step.repeat(23, 0), np.array([7, 5, 11]))
        architecture = f"{network} {network.size} {step.shape}"
        with torch.no_grad():
            memory = torch.zeros_like(network.encode(*map(torch.from_numpy, source)))
        examples: dict[str, Sequence[Tensor | np.ndarray]] = {"encode": source}
        if network.output:
            examples["spell"] = (memory,)
        if network.decoder:
            grid = Grid.of(np.array([5, 6, 2]))
            values = memory[0].repeat(3, 11, 1)
            first = np.zeros(13, np.int64), network.decoder.zero_state(13)
            examples["step"] = (*first, values, values[..., 0] == 0, grid.rows, grid.cells)
        return {
            name: export(getattr(network, name), example, architecture, SAVED_NAMES)
            for name, example in examples.items()
        }
