"""The training module of an encoder with the attention decoder, with CTC, or with both."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import ctc_loss, embedding

from seqwise.core.bundle import Bundle, Graph
from seqwise.core.clock import Clock
from seqwise.data.batches import PaddingLayout, ranges, similar_batches, starts_of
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

LABEL_SMOOTHING = 0.1
SAVED_NAMES = SavedNames({"encoder.tokens.weight": "encoder.table", "encoder.embedder.": "encoder.reader."})

# Weight decay makes weights fade in about this many epochs.
_DECAY_EPOCHS = 3.5
_DECAY_EPOCHS_WITH_CTC = 25  # Sound is augmented, and so is not memorised.
_VALIDATION_START_STEPS = 10  # what a validation costs, however small
_DECODING_COST = 8  # of a dev input with the attention decoder, relative to training on one
_MOST_EPOCHS_RATIO = 4  # A timed run may last this many times the epochs that the data set asks for.


class Batch(NamedTuple):
    indices: np.ndarray  # (B,) of the inputs
    seed: int  # for all that is random about them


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
    ctc_output = None
    if dataset.ctc_share > 0:
        ctc_output = Dense(sizes.hidden, dataset.vocabulary)
    return Seq2Seq(encoder, sizes.hidden, decoder, ctc_output)


class Seq2SeqModule(TrainingModule):
    """An input may have several targets, as a picture has captions. It is encoded once for all of them."""

    network: Seq2Seq

    def __init__(self, dataset: Seq2SeqDataset, encoder: nn.Module, clock: Clock) -> None:
        self.dataset = dataset
        settings = dataset.settings
        targets = dataset.targets
        assert settings.batch_tokens is not None
        self.target_starts = starts_of(targets.lengths)
        self.first_targets = starts_of(dataset.target_counts)  # of each input
        self.target_tokens = np.add.reduceat(targets.lengths, self.first_targets)  # of each input
        self.network = _network_for(encoder, dataset)
        inherit_weights(self.network, SAVED_NAMES.from_file(dataset.inherited, self.network))

        input_count = len(dataset.target_counts)
        token_count = len(targets.values)
        steps = min(input_count, math.ceil(token_count / settings.batch_tokens))
        decay_epochs = _DECAY_EPOCHS_WITH_CTC if dataset.ctc_share else _DECAY_EPOCHS
        decay_steps = decay_epochs * steps
        self.optimizer_config = OptimizerConfig.with_decay_over(decay_steps, settings, dataset.vocabulary, table_rate=2)
        dev_input_cost = _DECODING_COST if self.network.decoder else 1
        dev_steps = dev_input_cost * dataset.dev_size * steps / len(targets.lengths)
        most_epochs = MOST_EPOCHS
        if dataset.epochs:
            most_epochs = max(most_epochs, _MOST_EPOCHS_RATIO * dataset.epochs)
        self.plan = TrainingPlan(
            unit="tokens",
            steps_per_epoch=steps,
            default_epochs=dataset.epochs or default_epochs(token_count),
            validation_steps=_VALIDATION_START_STEPS + dev_steps,
            fingerprint=dataset.fingerprint,
            most_epochs=most_epochs,
            chosen_by=dataset.chosen_by,
        )
        with clock.compiling():
            self.graphs = self._export()

    def batches(self, random: np.random.Generator) -> list[Batch]:
        groups = similar_batches(self.dataset.source_lengths, self.target_tokens, self.plan.steps_per_epoch, random)
        seeds = random.integers(2**32, size=len(groups)).tolist()
        return [Batch(indices, seed) for indices, seed in zip(groups, seeds, strict=True)]

    def loss(self, batch: Batch, device: torch.device) -> tuple[Tensor, int]:
        indices, seed = batch
        random = np.random.default_rng(seed)
        dataset = self.dataset
        sources = dataset.sources(indices, random)
        target_counts = dataset.target_counts[indices]
        target_indices = ranges(self.first_targets[indices], target_counts)
        targets, lengths = dataset.targets.take(target_indices, self.target_starts)

        steps = torch.from_numpy(sources.values).to(device)
        memory = self.network.encode(steps, torch.from_numpy(sources.lengths))  # (N, H)
        grid = PaddingLayout.of(sources.lengths)
        rows = torch.from_numpy(grid.rows).to(device)  # (B, S) Looking these up pads the memory.
        mask = torch.from_numpy(grid.is_filled).to(device)  # (B, S)

        total = memory.new_zeros(())
        if decoder := self.network.decoder:
            candidates = decoder.tokens.sample_candidates(np.append(targets, END), random)
            inputs = candidates.embed(np.roll(targets, 1))  # Each target's END is the next one's first input.
            source_ids = np.arange(len(indices)).repeat(target_counts)  # of each target
            outputs = decoder.teacher_force(inputs, lengths, source_ids, embedding(rows, memory), mask)
            segment_ids = np.arange(len(lengths)).repeat(lengths)
            decoder_loss = candidates.loss(outputs, targets, segment_ids, LABEL_SMOOTHING)
            total = total + (1 - dataset.ctc_share) * decoder_loss
        if dataset.ctc_share:
            log_probabilities = embedding(rows.T, self.network.spell(memory))  # (S, B, V)
            symbols = torch.from_numpy(targets[targets != END]).to(device)
            symbol_counts = (lengths - 1).tolist()
            alignment_loss = ctc_loss(
                log_probabilities, symbols, sources.lengths.tolist(), symbol_counts, blank=BLANK, reduction="sum"
            )
            total = total + dataset.ctc_share * alignment_loss
        return total, len(targets)

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        return self.dataset.finish(SAVED_NAMES.to_file(weights), self.graphs)

    def _export(self) -> dict[str, Graph]:
        """Trace the graphs. The examples' sizes are arbitrary, but differ, so that no two axes are taken for one."""
        network = self.network
        first_source = self.dataset.sources(np.array([0]), np.random.default_rng(0))
        one_step = first_source.values[:1]
        lengths = np.array([7, 5, 11])
        steps = one_step.repeat(lengths.sum(), 0)
        architecture = f"{network} {network.size} {one_step.shape}"
        with torch.no_grad():
            memory = torch.zeros_like(network.encode(torch.from_numpy(steps), torch.from_numpy(lengths)))

        graphs = {"encode": export(network.encode, (steps, lengths), architecture, SAVED_NAMES)}
        if network.output:
            graphs["spell"] = export(network.spell, (memory,), architecture, SAVED_NAMES)
        if network.decoder:
            grid = PaddingLayout.of(np.array([5, 6, 2]))  # Each input has this many hypotheses in its beam.
            hypotheses = len(grid.cells)
            ids = np.zeros(hypotheses, np.int64)
            state = network.decoder.zero_state(hypotheses)
            values = memory[0].repeat(len(lengths), int(lengths.max()), 1)  # (B, S, H)
            mask = torch.ones_like(values[..., 0], dtype=torch.bool)
            example = (ids, state, values, mask, grid.rows, grid.cells)
            graphs["step"] = export(network.step, example, architecture, SAVED_NAMES)
        return graphs
