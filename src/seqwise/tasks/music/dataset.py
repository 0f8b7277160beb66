"""Read and check all that a music model will learn from."""

import logging
from collections.abc import Hashable
from typing import Any

import numpy as np

from seqwise.core.bundle import Bundle, Graph
from seqwise.data.batches import Ragged
from seqwise.data.disk_array import DiskArray
from seqwise.data.splits import announce_dev, as_marked, choose_dev, train_and_dev, warn_if_little
from seqwise.decoding.language_model import LanguageGraphs
from seqwise.io.sources import name_of
from seqwise.tasks.music import midi
from seqwise.tasks.music.formats import MusicExample, performances_in, piece_of, read_examples
from seqwise.tasks.music.piece import TOKENS, Piece, transposed
from seqwise.tasks.music.settings import MusicSettings
from seqwise.training.continuing import learned_by, with_fitting_rate
from seqwise.training.language.dataset import LanguageDataset, Tokens
from seqwise.training.trainer import fingerprint

# Each has hundreds of notes to be scored on.
_LEAST_DEV_PIECES = 3
_MOST_DEV_PIECES = 150

log = logging.getLogger(__name__)


def prepare(
    data: list[Any], dev_data: list[Any] | None, settings: MusicSettings, parent: Bundle | None, disk_array: DiskArray
) -> LanguageDataset:
    examples = read_examples(data, settings)
    given = None if dev_data is None else read_examples(dev_data, settings)
    grid, tempo = _pace(examples, settings.steps_per_beat)

    def on_grid(part: list[MusicExample]) -> list[MusicExample]:
        return [
            example if example.split == "test" else example._replace(input=piece_of(example, grid)) for example in part
        ]

    def key(example: MusicExample) -> Hashable:
        return np.array(piece_of(example, grid).notes, np.int32).tobytes()

    def choose(among: list[MusicExample], keys: list[Hashable]) -> np.ndarray:
        groups = [example.group for example in among]
        return choose_dev(keys, groups=groups, least=_LEAST_DEV_PIECES, most=_MOST_DEV_PIECES)

    split = train_and_dev(*as_marked(on_grid(examples), given, name_of(data)), key, choose, learned_by(parent))
    train, dev = ([piece_of(example, grid) for example in part] for part in (split.train, split.dev))
    # Files are often sorted by kind, and a stream reads them in order.
    tokens = np.concatenate([train[index].tokens() for index in np.random.default_rng(0).permutation(len(train))])
    disk_array.append(tokens)
    shifts = np.arange(-settings.transpose, settings.transpose + 1)
    counts = np.mean([np.bincount(transposed(tokens, shift), minlength=TOKENS) for shift in shifts], 0)
    sized = settings.with_defaults(steps_per_beat=grid).sized_for(len(tokens), TOKENS)
    settings = with_fitting_rate(sized, settings, len(train), split.learned)
    log.info(
        "Learning %s pieces, %s steps, at %d to a beat.",
        f"{len(train):,}",
        f"{sum(piece.steps for piece in train):,}",
        grid,
    )
    announce_dev(len(dev), "pieces", is_given=dev_data is not None)
    if not parent:
        warn_if_little(sum(piece.steps for piece in train), 2000, "steps")
    dev_tokens = Ragged.of([piece.tokens() for piece in dev]) if dev else Ragged(tokens[:0], tokens[:0])

    def finish(weights: dict[str, np.ndarray], graphs: dict[str, Graph]) -> Bundle:
        bundle = Bundle("music", settings.to_dict(), {"tempo": tempo}, weights | split.learned.arrays(), graphs)
        if dev:
            total = LanguageGraphs(bundle, settings.threads).log_probabilities(dev_tokens).sum()
            bundle.scores = {"nll_per_step": float(-total / sum(piece.steps for piece in dev))}
        return bundle

    def vary(ids: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return transposed(ids, random.choice(shifts, (len(ids), 1)))

    digest = fingerprint(tokens, dev_tokens.values)
    inherited = parent.weights if parent else {}
    return LanguageDataset(
        settings, Tokens(disk_array), counts, digest, len(dev_tokens.values), finish, inherited, vary=vary
    )


def _pace(examples: list[MusicExample], given: int | None) -> tuple[int, float]:
    """Steps in a beat, and beats in a minute. A piano roll has neither, so its notes are taken to last about a beat."""
    if performances := performances_in(examples):
        if len(performances) < len(examples):
            log.warning("A piano roll's step is taken as one step of the MIDI files' grid. Check --steps-per-beat.")
        tempo = float(np.median([performance.tempo for performance in performances]))
        return midi.best_grid(performances, given), tempo
    lengths = [
        note.end - note.start
        for example in examples
        if isinstance(example.input, Piece)
        for note in example.input.notes
    ]
    return given or int(np.clip(np.median(lengths or [1]), 1, 48)), midi.USUAL_TEMPO
