"""Plan training mixtures: a few seconds each of the phrase, near misses and negative sound.

A mixture is a row of events. An event is one voice, and is made of excerpts from the pool. Lengths are in frames, and
gains in nats of power.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seqwise.tasks.wake.audio_pool import MARGIN, AudioPool, Utterance
from seqwise.tasks.wake.utterances import PARTS

NO_PART = 0
NO_BLOCK = -1

# Shares of the events. The rest are negative sound.
_PHRASE_SHARE = 0.3
_NEAR_MISS_SHARE = 0.2
_AFTER_PAUSE_SHARE = 0.6  # of those two, that surely follow a pause, as wake words mostly do

# Shares of the phrases
_SPLICED_SHARE = 0.3  # One voice begins and another ends.
_SUBSTITUTED_SHARE = 0.5  # One part is any other sound, which allows for accents.

# A near miss changes at least this many parts, and this share of its length.
_MIN_CHANGED_PARTS = 3
_MIN_CHANGED_SHARE = 0.45

# The most that the log of a length changes
_EVENT_STRETCH = 0.35
_EXCERPT_STRETCH = 0.35

_EVENT_GAINS = (-1.5, 0.5)
_EXCERPT_GAIN_DEVIATION = 0.3
_SUBSTITUTE_ATTENUATIONS = (0, 5)
_BACKGROUND_ATTENUATIONS = (1, 7)
_BACKGROUND_SHARE = 0.6  # of the mixtures

_MAX_FIRST_START = 40
_MIN_EVENT_ROOM = 20  # No event starts this near a mixture's end.
_PAUSE_LENGTHS = (20, 40)
_MAX_GAP = 70
_AFTER_PHRASE = 30  # that must still be in its mixture
_NEGATIVE_LENGTHS = (40, 220)
_NEGATIVE_EXCERPT = 30  # Negative sound is stretched bit by bit, as the phrase is.
_PEAK_RADIUS = 60  # around a block, within which its loudness is measured
_BLOCKS_AT_ONCE = 256


class Excerpt(NamedTuple):
    """Frames of the pool. They run backwards if `end` is before `start`."""

    start: int
    end: int
    peak: float  # the loudness of the sound that they are from
    part: int = NO_PART  # of the phrase, counted from 1
    block: int = NO_BLOCK  # of negative sound, to blame for a false accept

    @property
    def length(self) -> int:
        return abs(self.end - self.start)


class Placement(NamedTuple):
    """An excerpt in a mixture, stretched to `length` frames from `start`."""

    excerpt: Excerpt
    mixture: int
    start: int
    length: int
    voice: int
    gain: float


@dataclass
class MixPlan:
    """What one batch of mixtures holds, and where."""

    batch_size: int
    frames: int  # in each mixture
    placements: list[Placement] = field(default_factory=list)
    phrases: list[tuple[int, int]] = field(default_factory=list)  # the mixture of each, and its end
    voices: int = 0


class MixtureSampler:
    """Draws random plans from a pool."""

    def __init__(self, pool: AudioPool, block_probabilities: np.ndarray, seed: int) -> None:
        self._pool = pool
        self._random = random.Random(seed)
        self._blocks = _sample_forever(block_probabilities, np.random.default_rng(seed))

    def sample(self, batch_size: int, frames: int) -> MixPlan:
        plan = MixPlan(batch_size, frames)
        for mixture in range(batch_size):
            start = self._random.randrange(_MAX_FIRST_START)
            while start < frames - _MIN_EVENT_ROOM:
                end = self._add_random_event(plan, mixture, start)
                gaps = [-MARGIN, 0, self._random.randrange(_MAX_GAP), self._random.randrange(_MAX_GAP)]
                start = end + self._random.choice(gaps)
            if self._random.random() < _BACKGROUND_SHARE:
                self._add_background(plan, mixture, gain=-self._random.uniform(*_BACKGROUND_ATTENUATIONS))
        return plan

    def _add_random_event(self, plan: MixPlan, mixture: int, start: int) -> int:
        """Add the phrase, a near miss or negative sound, and return where it ends."""
        kind = self._random.random()
        if kind >= _PHRASE_SHARE + _NEAR_MISS_SHARE:
            return self._add_event(plan, mixture, start, self._negative(), is_phrase=False)
        if self._random.random() < _AFTER_PAUSE_SHARE:
            start += self._random.randint(*_PAUSE_LENGTHS)
        if kind < _PHRASE_SHARE:
            return self._add_event(plan, mixture, start, self._phrase(), is_phrase=True)
        return self._add_event(plan, mixture, start, self._near_miss(), is_phrase=False)

    def _add_event(self, plan: MixPlan, mixture: int, start: int, excerpts: list[Excerpt], is_phrase: bool) -> int:
        """Place the excerpts one after another, and return where the last ends."""
        event_stretch = self._random.uniform(-_EVENT_STRETCH, _EVENT_STRETCH)
        event_gain = self._random.uniform(*_EVENT_GAINS)
        start = max(start, 0)
        end = start
        placements = []
        for excerpt in excerpts:
            if not excerpt.length:
                continue
            stretch = event_stretch + self._random.uniform(-_EXCERPT_STRETCH, _EXCERPT_STRETCH)
            length = max(1, round(excerpt.length * math.exp(stretch)))
            gain = event_gain - excerpt.peak + self._random.gauss(0, _EXCERPT_GAIN_DEVIATION)
            placements.append(Placement(excerpt, mixture, end, length, plan.voices, gain))
            end += length
        if is_phrase:
            spoken = [placement for placement in placements if placement.excerpt.part != NO_PART]
            phrase_end = spoken[-1].start + spoken[-1].length
            if phrase_end + _AFTER_PHRASE > plan.frames:
                return self._add_event(plan, mixture, start, self._negative(), is_phrase=False)
            plan.phrases.append((mixture, phrase_end))
        plan.placements += [placement for placement in placements if placement.start < plan.frames]
        plan.voices += 1
        return end

    def _add_background(self, plan: MixPlan, mixture: int, gain: float) -> None:
        """Add negative sound all through the mixture, softer than its events."""
        start = 0
        while start < plan.frames:
            excerpt = self._crop(plan.frames - start)._replace(block=NO_BLOCK)
            plan.placements.append(Placement(excerpt, mixture, start, excerpt.length, plan.voices, gain - excerpt.peak))
            start += excerpt.length
        plan.voices += 1

    def _phrase(self) -> list[Excerpt]:
        """Return the parts of the phrase, between its two margins."""
        excerpts = self._excerpts_of(self._utterance())
        if self._random.random() < _SPLICED_SHARE:
            cut = self._random.randrange(2, PARTS + 1)
            excerpts[cut:] = self._excerpts_of(self._utterance())[cut:]
        if self._random.random() < _SUBSTITUTED_SHARE:
            part = self._random.randint(1, PARTS)
            substitute = self._crop(max(1, excerpts[part].length), is_loud=True)
            attenuation = self._random.uniform(*_SUBSTITUTE_ATTENUATIONS)
            excerpts[part] = substitute._replace(part=part, peak=substitute.peak + attenuation)
        return excerpts

    def _near_miss(self) -> list[Excerpt]:
        """Return a hard negative: the phrase's own voices and microphones, saying something else."""
        margin_before, *parts, margin_after = self._phrase()
        first, last = self._parts_to_change(parts)
        match self._random.choice(["delete", "delete", "replace", "replace", "reverse", "rotate"]):
            case "delete":
                del parts[first:last]
            case "replace":
                length = sum(part.length for part in parts[first:last]) + self._random.randint(1, 10)
                parts[first:last] = [self._crop(length, is_loud=True)]
            case "reverse":
                parts = [Excerpt(part.end, part.start, part.peak) for part in reversed(parts)]
            case "rotate":
                cut = self._random.randint(_MIN_CHANGED_PARTS, PARTS - _MIN_CHANGED_PARTS)
                parts = parts[cut:] + parts[:cut]
        return [margin_before, *parts, margin_after]

    def _parts_to_change(self, parts: list[Excerpt]) -> tuple[int, int]:
        """Return the bounds of a run of parts. A few short ones would leave the phrase nearly whole."""
        count = self._random.randint(_MIN_CHANGED_PARTS, PARTS - 2)
        first = self._random.choice([0, PARTS - count, self._random.randint(0, PARTS - count)])
        lengths = [part.length for part in parts]
        min_length = _MIN_CHANGED_SHARE * sum(lengths)
        while count < PARTS - 1 and sum(lengths[first : first + count]) < min_length:
            count += 1
            first = min(first, PARTS - count)
        return first, first + count

    def _negative(self) -> list[Excerpt]:
        whole = self._crop(self._random.randint(*_NEGATIVE_LENGTHS))
        cuts = [*range(whole.start, whole.end, _NEGATIVE_EXCERPT), whole.end]
        return [whole._replace(start=start, end=end) for start, end in pairwise(cuts)]

    def _utterance(self) -> Utterance:
        kind = self._random.choice(self._pool.utterances)
        return self._random.choice(kind)

    def _excerpts_of(self, utterance: Utterance) -> list[Excerpt]:
        first, last = utterance.extent()
        peak = float(self._pool.loudness[first:last].max())
        spans = pairwise([first, *utterance.boundaries, last])
        parts = [NO_PART, *range(1, PARTS + 1), NO_PART]
        return [Excerpt(start, end, peak, part) for (start, end), part in zip(spans, parts, strict=True)]

    def _crop(self, length: int, is_loud: bool = False) -> Excerpt:
        """Return up to `length` frames of negative sound around a random block, or the loudest frame near it."""
        block = next(self._blocks)
        centre, first, last = self._pool.blocks[block].tolist()
        nearby_start = max(first, centre - _PEAK_RADIUS)
        nearby = self._pool.loudness[nearby_start : min(last, centre + _PEAK_RADIUS)]
        if is_loud:
            centre = nearby_start + int(nearby.argmax())
            block = NO_BLOCK
        before_centre = round(length * self._random.uniform(0.3, 0.8))
        start = max(first, min(centre - before_centre, last - length))
        end = min(last, start + length)
        peak = float(max(nearby.max(), self._pool.loudness[start:end].max()))
        return Excerpt(start, end, peak, block=block)


def _sample_forever(probabilities: np.ndarray, random: np.random.Generator) -> Iterator[int]:
    totals = probabilities.cumsum()
    while True:
        yield from totals.searchsorted(totals[-1] * random.random(_BLOCKS_AT_ONCE)).tolist()
