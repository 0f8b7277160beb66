"""Misses and false accepts, with how sure those counts are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqwise.features.audio.spectrogram import FRAMES_A_SECOND
from seqwise.tasks.wake.endpointing import Span
from seqwise.tasks.wake.listener import log_odds, seconds_at, triggers

CONFIDENCE = 0.95

_LATEST = 1.0  # seconds after an utterance, within which a detection belongs to it


@dataclass
class ClipScores:
    """What the network made of one sound."""

    name: str
    odds: np.ndarray  # at each step
    seconds: float
    utterances: Sequence[Span] = ()

    def times(self, threshold: float) -> np.ndarray:
        return seconds_at(triggers(self.odds, log_odds(threshold)))

    def peak_time(self) -> float:
        return seconds_at(int(self.odds.argmax()))

    def delays(self, threshold: float) -> list[float | None]:
        """How long after each utterance it was detected, if at all. A recording holds at least one."""
        times = self.times(threshold)
        spans = np.array(self.utterances or np.full((1, 2), np.nan)) / FRAMES_A_SECOND
        if len(spans) == 1:  # Under noise its place may be misjudged.
            return [float(times[0] - spans[0, 1]) if len(times) else None]
        return [next((float(t - end) for t in times if start <= t <= end + _LATEST), None) for start, end in spans]

    def doubt(self, threshold: float) -> str | None:
        """Why the count of its misses may be wrong."""
        if not self.utterances:
            return f"{self.name}: no utterance stands out in it, but it counts as one."
        found = sum(delay is not None for delay in self.delays(threshold))
        if len(self.utterances) > 1 and (others := len(self.times(threshold)) - found):
            return f"{self.name}: {others} detections match none of the {len(self.utterances)} utterances found in it."
        return None


def scores(recordings: Sequence[ClipScores], background: Sequence[ClipScores], threshold: float) -> dict[str, Any]:
    delays = [delay for recording in recordings for delay in recording.delays(threshold)]
    timed = [delay for delay in delays if delay is not None and not math.isnan(delay)]
    hours = sum(one.seconds for one in background) / 3600
    count = sum(len(one.times(threshold)) for one in background)
    return {
        "miss_rate": delays.count(None) / len(delays),
        "misses": delays.count(None),
        "utterances": len(delays),
        "false_accepts": count if hours else None,
        "hours": hours,
        "false_accepts_per_hour": count / hours if hours else None,
        "false_accepts_per_hour_at_most": most_expected(count) / hours if hours else None,
        "median_delay": round(float(np.median(timed)), 3) if timed else None,
        "threshold": threshold,
    }


def most_expected(count: int) -> float:
    """The mean of a Poisson count at which so few would be seen only once in twenty times. For none, it is 3."""
    seen = np.arange(count + 1)
    log_factorials = np.log(seen.clip(1)).cumsum()
    low = float(count)
    high = 2.0 * count + 10
    while high - low > 1e-6 * high:
        mean = (low + high) / 2
        is_plausible = np.exp(seen * math.log(mean) - mean - log_factorials).sum() > 1 - CONFIDENCE
        low, high = (mean, high) if is_plausible else (low, mean)
    return high
