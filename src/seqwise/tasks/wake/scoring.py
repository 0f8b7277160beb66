"""Misses and false accepts, with how sure those counts are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqwise.features.audio.spectrogram import FRAMES_A_SECOND
from seqwise.tasks.wake.endpointing import Span
from seqwise.tasks.wake.listener import logit_of, seconds_at, triggers

CONFIDENCE = 0.95

_MAX_DELAY = 1.0  # seconds after an utterance, within which a detection belongs to it


@dataclass
class ClipScores:
    """The network's output for one sound."""

    name: str
    logits: np.ndarray  # at each step
    seconds: float
    utterances: Sequence[Span] = ()

    def times(self, threshold: float) -> np.ndarray:
        return seconds_at(triggers(self.logits, logit_of(threshold)))

    def peak_time(self) -> float:
        return seconds_at(int(self.logits.argmax()))

    def delays(self, threshold: float) -> list[float | None]:
        """Return how long after each utterance it was detected, if at all. A recording holds at least one."""
        times = self.times(threshold)
        if not self.utterances:
            return [math.nan if len(times) else None]
        spans = np.array(self.utterances) / FRAMES_A_SECOND
        if len(spans) == 1:  # Under noise its place may be misjudged, so any detection counts.
            return [float(times[0] - spans[0, 1]) if len(times) else None]
        delays = []
        for start, end in spans:
            matches = times[(times >= start) & (times <= end + _MAX_DELAY)]
            delays.append(float(matches[0] - end) if len(matches) else None)
        return delays

    def warning(self, threshold: float) -> str | None:
        """Return why the count of its misses may be wrong, if it may."""
        if not self.utterances:
            return f"{self.name}: no utterance stands out in it, but it counts as one."
        found = sum(delay is not None for delay in self.delays(threshold))
        others = len(self.times(threshold)) - found
        if len(self.utterances) > 1 and others:
            return f"{self.name}: {others} detections match none of the {len(self.utterances)} utterances found in it."
        return None


def scores(recordings: Sequence[ClipScores], background: Sequence[ClipScores], threshold: float) -> dict[str, Any]:
    delays = [delay for recording in recordings for delay in recording.delays(threshold)]
    timed = [delay for delay in delays if delay is not None and not math.isnan(delay)]
    hours = sum(clip.seconds for clip in background) / 3600
    count = sum(len(clip.times(threshold)) for clip in background)
    return {
        "miss_rate": delays.count(None) / len(delays),
        "misses": delays.count(None),
        "utterances": len(delays),
        "false_accepts": count if hours else None,
        "hours": hours,
        "false_accepts_per_hour": count / hours if hours else None,
        "false_accepts_per_hour_at_most": poisson_upper_bound(count) / hours if hours else None,
        "median_delay": round(float(np.median(timed)), 3) if timed else None,
        "threshold": threshold,
    }


def poisson_upper_bound(count: int) -> float:
    """Return the Poisson mean at which so low a count would be seen only once in twenty times. For 0, it is 3."""
    seen = np.arange(count + 1)
    log_factorials = np.log(seen.clip(1)).cumsum()
    low = float(count)
    high = 2.0 * count + 10
    while high - low > 1e-6 * high:
        mean = (low + high) / 2
        probability_of_so_few = np.exp(seen * math.log(mean) - mean - log_factorials).sum()
        if probability_of_so_few > 1 - CONFIDENCE:
            low = mean
        else:
            high = mean
    return high
