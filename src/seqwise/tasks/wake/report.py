"""What a wake word's report shows."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from seqwise.core.evaluation import MOST_CASES, Chart, ExampleTable, Section
from seqwise.tasks.wake.listener import sigmoid
from seqwise.tasks.wake.scoring import ClipScores, scores

_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 0.99)
# Hundreds of false accepts an hour would squeeze the useful part of the chart against its axis.
_MOST_CHARTED_PER_HOUR = 50
_NEAREST_SHOWN = 10


def sections(recordings: Sequence[ClipScores], background: Sequence[ClipScores], threshold: float) -> list[Section]:
    """Return the misses and, given background sound, their trade-off against false accepts."""
    misses = _misses(recordings, threshold)
    if not any(clip.seconds for clip in background):
        return [misses]
    thresholds = sorted({*_THRESHOLDS, threshold}, reverse=True)
    sweep = [scores(recordings, background, level) for level in thresholds]
    return [_trade_off(sweep, threshold), _threshold_table(sweep), misses, _nearest_false_accepts(background)]


def _misses(recordings: Sequence[ClipScores], threshold: float) -> ExampleTable:
    missed = [clip for clip in recordings if None in clip.delays(threshold)]
    rows = [
        {"recording": PurePath(clip.name).name, "highest confidence": _highest_confidence(clip)}
        for clip in missed[:MOST_CASES]
    ]
    return ExampleTable("Misses", f"{len(rows)} of the {len(missed):,} recordings with a miss.", rows)


def _trade_off(sweep: list[dict[str, Any]], threshold: float) -> Chart:
    points = []
    for point in sweep:
        per_hour = point["false_accepts_per_hour"]
        if per_hour <= _MOST_CHARTED_PER_HOUR or point["threshold"] >= threshold:
            points.append((per_hour, 100 * point["miss_rate"]))
    return Chart("Misses (%) against false accepts, as the threshold falls", "false accepts per hour", points)


def _threshold_table(sweep: list[dict[str, Any]]) -> ExampleTable:
    rows = [
        {"threshold": point["threshold"], "miss rate": point["miss_rate"], "false accepts": point["false_accepts"]}
        for point in sweep
    ]
    return ExampleTable("Thresholds", "`listen`, `run` and `eval` take --threshold.", rows)


def _nearest_false_accepts(background: Sequence[ClipScores]) -> ExampleTable:
    clips = [clip for clip in background if len(clip.logits) > 0]
    clips.sort(key=_highest_confidence, reverse=True)
    rows = []
    for clip in clips[:_NEAREST_SHOWN]:
        name = PurePath(clip.name).name
        rows.append({"sound": name, "at (s)": round(clip.peak_time(), 1), "confidence": _highest_confidence(clip)})
    return ExampleTable(
        "Nearest to a false accept", "The sounds in the background that were most like the phrase.", rows
    )


def _highest_confidence(clip: ClipScores) -> float:
    return sigmoid(clip.logits.max(initial=-np.inf))
