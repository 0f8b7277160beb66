"""What a music model's report shows."""

from collections.abc import Sequence

import numpy as np

from seqwise.core.evaluation import ExampleTable, Roll, Section
from seqwise.tasks.music.midi import Tune
from seqwise.tasks.music.piece import Piece

ROLLS = 4  # in each section
ROLL_BEATS = 48  # shown of each piece

_HOW_TO_READ = "Time runs to the right, with a line every four beats. Higher notes are higher up."


def sections(
    names: Sequence[str], pieces: Sequence[Piece], scores: Sequence[np.ndarray], samples: Sequence[Tune], grid: int
) -> list[Section]:
    """Return piano rolls of the likeliest pieces, the least likely ones, and the model's own samples."""
    totals = [-log_probabilities.sum() for log_probabilities in scores]
    losses = np.array([total / max(piece.steps, 1) for piece, total in zip(pieces, totals, strict=True)])

    def opening(music: Piece | Tune) -> Roll:
        return Roll(music.notes, ROLL_BEATS * grid, grid)

    def rolls(title: str, order: np.ndarray) -> ExampleTable:
        rows = [
            {"piece": names[index], "opening": opening(pieces[index]), "nll_per_step": losses[index]}
            for index in order[:ROLLS]
        ]
        return ExampleTable(title, _HOW_TO_READ, rows)

    return [
        rolls("The most expected pieces", losses.argsort()),
        rolls("The most surprising pieces", (-losses).argsort()),
        ExampleTable("Samples", "What the model writes by itself.", [{"opening": opening(tune)} for tune in samples]),
    ]
