"""Read and check all that a music model will learn from."""

import logging
from itertools import compress
from typing import Any

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.data.sources import name_of
from seqwise.data.spill import Spill
from seqwise.data.splits import announce_dev, choose_dev
from seqwise.errors import InputError
from seqwise.runtime.bundle import Bundle, Graph
from seqwise.runtime.language import LanguageGraphs
from seqwise.tasks.music import midi
from seqwise.tasks.music.piece import TOKENS, Piece, transposed
from seqwise.tasks.music.reading import Entry, read_entries
from seqwise.tasks.music.settings import MusicSettings
from seqwise.training.language import LanguageCourse, Tokens
from seqwise.training.learner import fingerprint

_LEAST_DEV_PIECES = 3  # Each has hundreds of notes to be scored on.

log = logging.getLogger(__name__)


def prepare(
    data: list[Any], dev_data: list[Any] | None, settings: MusicSettings, parent: Bundle | None, spill: Spill
) -> LanguageCourse:
    settings = settings.continuing(parent.settings) if parent else settings
    entries = read_entries(data, settings.encoding)
    dev_entries = [entry for entry in entries if entry.split == "dev"]
    if dev_data is not None:
        given = read_entries(dev_data, settings.encoding)
        dev_entries = [entry for entry in given if entry.split == "dev"] or given
    if not (entries := [entry for entry in entries if entry.split == "train"]):
        raise InputError(f"{name_of(data)}: every piece is marked `dev` or `test`. Mark some as `train`.")
    grid, tempo = _pace(entries)
    grid = settings.steps_per_beat or grid
    train, dev = ([entry.piece(grid) for entry in part] for part in (entries, dev_entries))
    if not dev:
        in_dev = choose_dev([tuple(piece.notes) for piece in train], [0] * len(train), least=_LEAST_DEV_PIECES)
        train, dev = list(compress(train, ~in_dev)), list(compress(train, in_dev))
    # Files are often sorted by kind, and a stream reads them in order.
    tokens = np.concatenate([train[index].tokens() for index in np.random.default_rng(0).permutation(len(train))])
    spill.append(tokens)
    shifts = np.arange(-settings.transpose, settings.transpose + 1)
    counts = np.mean([np.bincount(transposed(tokens, shift), minlength=TOKENS) for shift in shifts], 0)
    settings = settings.with_defaults(steps_per_beat=grid).sized_for(len(tokens), TOKENS)
    log.info(
        "Learning %s pieces, %s steps, at %d to a beat.",
        f"{len(train):,}",
        f"{sum(piece.steps for piece in train):,}",
        grid,
    )
    announce_dev(len(dev), "pieces", is_given=dev_data is not None)
    dev_tokens = Ragged.of([piece.tokens() for piece in dev]) if dev else Ragged(tokens[:0], tokens[:0])

    def finish(weights: dict[str, np.ndarray], graphs: dict[str, Graph]) -> Bundle:
        bundle = Bundle("music", settings.saved(), {"tempo": tempo}, weights, graphs)
        if dev:
            total = LanguageGraphs(bundle, settings.threads).log_probabilities(dev_tokens).sum()
            bundle.scores = {"nll_per_step": float(-total / sum(piece.steps for piece in dev))}
        return bundle

    def vary(ids: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return transposed(ids, random.choice(shifts, (len(ids), 1)))

    digest, inherited = fingerprint(tokens, dev_tokens.values), parent.weights if parent else {}
    return LanguageCourse(settings, Tokens(spill), counts, digest, len(dev_tokens.values), finish, inherited, vary=vary)


def _pace(entries: list[Entry]) -> tuple[int, float]:
    """Steps in a beat, and beats in a minute. A piano roll has neither, so its notes are taken to last about a beat."""
    if performances := [entry.music for entry in entries if isinstance(entry.music, midi.Performance)]:
        return midi.best_grid(performances), float(np.median([performance.tempo for performance in performances]))
    lengths = [
        note.end - note.start for entry in entries if isinstance(entry.music, Piece) for note in entry.music.notes
    ]
    return int(np.clip(np.median(lengths or [1]), 1, 48)), midi.USUAL_TEMPO
