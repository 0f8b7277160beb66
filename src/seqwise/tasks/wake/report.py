"""What a wake word's report shows."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from seqwise.core.evaluation import MOST_CASES, Cases, Chart, Section
from seqwise.tasks.wake.listener import sigmoid
from seqwise.tasks.wake.scoring import ClipScores, scores

_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 0.99)


def sections(recordings: Sequence[ClipScores], background: Sequence[ClipScores], threshold: float) -> list[Section]:
    missed = [one for one in recordings if None in one.delays(threshold)]
    rows = [{"recording": PurePath(one.name).name, "highest confidence": _highest(one)} for one in missed[:MOST_CASES]]
    misses = Cases("Misses", f"{len(rows)} of the {len(missed):,} recordings with a miss.", rows)
    if not any(one.seconds for one in background):
        return [misses]
    sweep = [scores(recordings, background, level) for level in sorted({*_THRESHOLDS, threshold}, reverse=True)]
    # Hundreds of false accepts an hour would squeeze the useful part of the chart against its axis.
    usable = [point for point in sweep if point["false_accepts_per_hour"] <= 50 or point["threshold"] >= threshold]
    nearest = sorted((one for one in background if len(one.logits)), key=_highest, reverse=True)[:10]
    return [
        Chart(
            "Misses (%) against false accepts, as the threshold falls",
            "false accepts per hour",
            [(point["false_accepts_per_hour"], 100 * point["miss_rate"]) for point in usable],
        ),
        Cases(
            "Thresholds",
            "`listen`, `run` and `eval` take --threshold.",
            [
                {name.replace("_", " "): point[name] for name in ("threshold", "miss_rate", "false_accepts")}
                for point in sweep
            ],
        ),
        misses,
        Cases(
            "Nearest to a false accept",
            "The sounds in the background that were most like the phrase.",
            [
                {"sound": PurePath(one.name).name, "at (s)": round(one.peak_time(), 1), "confidence": _highest(one)}
                for one in nearest
            ],
        ),
    ]


def _highest(hearing: ClipScores) -> float:
    return sigmoid(hearing.logits.max(initial=-np.inf))
