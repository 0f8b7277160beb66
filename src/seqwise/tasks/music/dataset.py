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
from seqwise.tasks.music.formats import MusicExample, performances_in, piece_of, read_examples, rolls_in
from seqwise.tasks.music.piece import TOKENS, transposed
from seqwise.tasks.music.settings import MusicSettings
from seqwise.training.continuing import learned_by, with_fitting_rate
from seqwise.training.language.dataset import LanguageDataset, Tokens
from seqwise.training.trainer import fingerprint

# Each has hundreds of notes to be scored on.
_LEAST_DEV_PIECES = 3
_MOST_DEV_PIECES = 150

_USEFUL_STEPS = 2000
_MOST_STEPS_PER_BEAT = 48

log = logging.getLogger(__name__)


def prepare(
    data: list[Any], dev_data: list[Any] | None, settings: MusicSettings, parent: Bundle | None, disk_array: DiskArray
) -> LanguageDataset:
    examples = read_examples(data, settings)
    given = None if dev_data is None else read_examples(dev_data, settings)
    grid, tempo = _grid_and_tempo(examples, settings.steps_per_beat)

    def on_grid(example: MusicExample) -> MusicExample:
        """Quantise each performance once. Training never looks at the test split."""
        return example if example.split == "test" else example._replace(input=piece_of(example, grid))

    def key(example: MusicExample) -> Hashable:
        return np.array(piece_of(example, grid).notes, np.int32).tobytes()

    marked_train, marked_dev = as_marked(list(map(on_grid, examples)), given, name_of(data))
    split = train_and_dev(marked_train, marked_dev, key, _choose_dev, learned_by(parent))
    train = [piece_of(example, grid) for example in split.train]
    dev = [piece_of(example, grid) for example in split.dev]

    # Files are often sorted by kind, and a stream reads them in order.
    order = np.random.default_rng(0).permutation(len(train))
    tokens = np.concatenate([train[index].tokens() for index in order])
    disk_array.append(tokens)
    shifts = np.arange(-settings.transpose, settings.transpose + 1)
    counts = np.mean([np.bincount(transposed(tokens, shift), minlength=TOKENS) for shift in shifts], 0)
    sized = settings.with_defaults(steps_per_beat=grid).sized_for(len(tokens), TOKENS)
    settings = with_fitting_rate(sized, settings, len(train), split.learned)
    steps = sum(piece.steps for piece in train)
    log.info("Learning %s pieces, %s steps, at %d to a beat.", f"{len(train):,}", f"{steps:,}", grid)
    announce_dev(len(dev), "pieces", is_given=dev_data is not None)
    if not parent:
        warn_if_little(steps, _USEFUL_STEPS, "steps")
    dev_tokens = Ragged.of([piece.tokens() for piece in dev]) if dev else Ragged(tokens[:0], tokens[:0])

    def finish(weights: dict[str, np.ndarray], graphs: dict[str, Graph]) -> Bundle:
        bundle = Bundle("music", settings.to_dict(), {"tempo": tempo}, weights | split.learned.arrays(), graphs)
        if dev:
            total = LanguageGraphs(bundle, settings.threads).log_probabilities(dev_tokens).sum()
            bundle.scores = {"nll_per_step": float(-total / sum(piece.steps for piece in dev))}
        return bundle

    def transpose_randomly(ids: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return transposed(ids, random.choice(shifts, (len(ids), 1)))

    digest = fingerprint(tokens, dev_tokens.values)
    inherited = parent.weights if parent else {}
    return LanguageDataset(
        settings,
        Tokens(disk_array),
        counts,
        digest,
        len(dev_tokens.values),
        finish,
        inherited,
        augment=transpose_randomly,
    )


def _choose_dev(examples: list[MusicExample], keys: list[Hashable]) -> np.ndarray:
    groups = [example.group for example in examples]
    return choose_dev(keys, groups=groups, least=_LEAST_DEV_PIECES, most=_MOST_DEV_PIECES)


def _grid_and_tempo(examples: list[MusicExample], given: int | None) -> tuple[int, float]:
    """Return the steps in a beat, and the beats in a minute."""
    performances = performances_in(examples)
    if performances:
        if len(performances) < len(examples):
            log.warning("A piano roll's step is taken as one step of the MIDI files' grid. Check --steps-per-beat.")
        tempo = float(np.median([performance.tempo for performance in performances]))
        return midi.best_grid(performances, given), tempo
    if given:
        return given, midi.USUAL_TEMPO
    # A piano roll has no beats, so its notes are taken to last about one.
    lengths = [note.end - note.start for roll in rolls_in(examples) for note in roll.notes]
    usual_length = np.median(lengths) if lengths else 1
    return int(np.clip(usual_length, 1, _MOST_STEPS_PER_BEAT)), midi.USUAL_TEMPO
