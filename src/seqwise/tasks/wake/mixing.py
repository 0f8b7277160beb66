"""Mix training scenes: a few seconds each of the phrase, near misses and other sound."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seqwise.data.batches import ranges, starts_of
from seqwise.features.audio.augmentation import curves, microphones, some_rooms, steady_noise
from seqwise.features.audio.spectrogram import FLOOR, MELS
from seqwise.kernels.augmenting import restage
from seqwise.tasks.wake.audio_pool import MARGIN, AudioPool, Utterance
from seqwise.tasks.wake.utterances import PARTS

# the most that the log of an event's length changes, and of each part's
_PACE = 0.35
_PART_PACE = 0.35
_SPLICED = 0.3  # the share of the phrases that one voice begins and another ends
_SLIPPED = 0.5  # and in which one part is any other sound. That allows for accents.
# shares of the events
_PHRASE = 0.3
_NEAR_MISS = 0.2
_AFTER_PAUSE = 0.6  # the share of those two that surely follow a pause, as wake words mostly do
# at least, in a near miss: parts, and their share of its length
_CHANGED = 3
_CHANGED_SHARE = 0.45
_WITH_BED = 0.6  # the share of the scenes
_AFTERMATH = 30  # frames after a phrase that are still in its scene

# in bands: how far a voice's formants move together, and apart
_SIZE = 4.0
_SHAPE = 0.6
# the size of changes to a voice's range of loudness, and to its bands' log gains
_CONTRAST = 0.15
_TIMBRE = 0.3
_IN_ROOM = 0.3  # the share of the scenes
_ECHO = 50  # frames
_BANDS = np.arange(MELS)
_SHIFT = 1 - np.exp(-(_BANDS + 1) / 16.8)  # How far each band moves when all frequencies are scaled, up to a factor.


class Part(NamedTuple):
    """Frames of the stock. They run backwards if `end` is before `start`."""

    start: int
    end: int
    peak: float  # the loudness of the sound that they are from
    place: int = 0  # in the phrase, counted from 1; or 0 if it is not from the phrase
    cell: int = -1  # of other sound


class Piece(NamedTuple):
    """A part, as it is heard."""

    part: Part
    scene: int
    at: int
    length: int
    voice: int
    gain: float  # in nats of power


@dataclass
class MixPlan:
    scenes: int
    frames: int
    pieces: list[Piece] = field(default_factory=list)
    phrases: list[tuple[int, int]] = field(default_factory=list)  # the scene of each, and its end
    voices: int = 0


class MixtureSampler:
    def __init__(self, pool: AudioPool, shares: np.ndarray, seed: int) -> None:
        self.pool = pool
        self.draw = random.Random(seed)
        self._cells = self._drawn_cells(shares.cumsum(), np.random.default_rng(seed))

    def write(self, scenes: int, frames: int) -> MixPlan:
        mix_plan = MixPlan(scenes, frames)
        draw = self.draw
        for scene in range(scenes):
            at = draw.randrange(40)
            while at < frames - 20:
                kind = draw.random()
                is_other = kind >= _PHRASE + _NEAR_MISS
                event = self._other if is_other else self._phrase if kind < _PHRASE else self._near_miss
                if not is_other and draw.random() < _AFTER_PAUSE:
                    at += draw.randint(20, 40)
                at = self._stage(mix_plan, scene, at, event(), is_phrase=kind < _PHRASE)
                at += draw.choice([-MARGIN, 0, draw.randrange(70), draw.randrange(70)])
            if draw.random() < _WITH_BED:
                self._lay_bed(mix_plan, scene, -draw.uniform(1, 7))
        return mix_plan

    def _stage(self, mix_plan: MixPlan, scene: int, at: int, parts: list[Part], is_phrase: bool) -> int:
        """Returns where the event ends."""
        draw = self.draw
        pieces = list[Piece]()
        pace = draw.uniform(-_PACE, _PACE)
        gain = draw.uniform(-1.5, 0.5)
        at = max(at, 0)
        for part in parts:
            if count := abs(part.end - part.start):
                length = max(1, round(count * math.exp(pace + draw.uniform(-_PART_PACE, _PART_PACE))))
                pieces.append(Piece(part, scene, at, length, mix_plan.voices, gain - part.peak + draw.gauss(0, 0.3)))
                at += length
        if is_phrase:
            spoken = [piece for piece in pieces if piece.part.place]
            end = spoken[-1].at + spoken[-1].length
            if end + _AFTERMATH > mix_plan.frames:
                return self._stage(mix_plan, scene, pieces[0].at, self._other(), is_phrase=False)
            mix_plan.phrases.append((scene, end))
        mix_plan.pieces += [piece for piece in pieces if piece.at < mix_plan.frames]
        mix_plan.voices += 1
        return at

    def _lay_bed(self, mix_plan: MixPlan, scene: int, gain: float) -> None:
        """Other sound, all through the scene and softer than its events."""
        at = 0
        while at < mix_plan.frames:
            part = self._crop(mix_plan.frames - at)._replace(cell=-1)
            mix_plan.pieces.append(Piece(part, scene, at, part.end - part.start, mix_plan.voices, gain - part.peak))
            at += part.end - part.start
        mix_plan.voices += 1

    def _phrase(self) -> list[Part]:
        parts = self._parts(self._take())
        if self.draw.random() < _SPLICED:
            cut = self.draw.randrange(2, PARTS + 1)
            parts[cut:] = self._parts(self._take())[cut:]
        if self.draw.random() < _SLIPPED:
            place = self.draw.randint(1, PARTS)
            other = self._crop(max(1, parts[place].end - parts[place].start), is_loud=True)
            parts[place] = other._replace(place=place, peak=other.peak + self.draw.uniform(0, 5))
        return parts

    def _near_miss(self) -> list[Part]:
        """The phrase's own voices and microphones, saying something else."""
        draw = self.draw
        (before, *parts, after) = self._phrase()
        head, body, tail = self._around_a_change(parts)
        match draw.randrange(6):
            case 0 | 1:  # A part is left out,
                body = []
            case 2 | 3:  # or is other sound.
                body = [self._crop(sum(part.end - part.start for part in body) + draw.randint(1, 10), is_loud=True)]
            case 4:
                head = []
                body = [Part(part.end, part.start, part.peak) for part in parts[::-1]]
                tail = []
            case _:
                cut = draw.randint(3, PARTS - 3)
                head = parts[cut:]
                body = []
                tail = parts[:cut]
        return [before, *head, *body, *tail, after]

    def _around_a_change(self, parts: list[Part]) -> tuple[list[Part], list[Part], list[Part]]:
        """The parts before, in and after a stretch to change. A few short ones would leave the phrase nearly whole."""
        size = self.draw.randint(_CHANGED, PARTS - 2)
        lengths = [part.end - part.start for part in parts]
        first = self.draw.choice([0, PARTS - size, self.draw.randint(0, PARTS - size)])
        while size < PARTS - 1 and sum(lengths[first : first + size]) < _CHANGED_SHARE * sum(lengths):
            size += 1
            first = min(first, PARTS - size)
        return parts[:first], parts[first : first + size], parts[first + size :]

    def _other(self) -> list[Part]:
        part = self._crop(self.draw.randint(40, 220))
        cuts = [*range(part.start, part.end, 30), part.end]
        return [part._replace(start=start, end=end) for start, end in pairwise(cuts)]

    def _take(self) -> Utterance:
        return self.draw.choice(self.draw.choice(self.pool.takes))

    def _parts(self, take: Utterance) -> list[Part]:
        first, last = take.extent()
        cuts = [first, *take.cuts, last]
        peak = float(self.pool.loudness[cuts[0] : cuts[-1]].max())
        return [Part(start, end, peak, place % (PARTS + 1)) for place, (start, end) in enumerate(pairwise(cuts))]

    def _crop(self, count: int, is_loud: bool = False) -> Part:
        """About `count` frames of other sound, around a drawn cell."""
        cell = next(self._cells)
        middle, first, last = self.pool.cells[cell].tolist()
        near = max(first, middle - 60)
        loudness = self.pool.loudness[near : min(last, middle + 60)]
        middle = near + int(loudness.argmax()) if is_loud else middle
        start = max(first, min(middle - round(count * self.draw.uniform(0.3, 0.8)), last - count))
        end = min(last, start + count)
        return Part(
            start, end, float(max(loudness.max(), self.pool.loudness[start:end].max())), cell=-1 if is_loud else cell
        )

    @staticmethod
    def _drawn_cells(totals: np.ndarray, random: np.random.Generator) -> Iterator[int]:
        while True:
            yield from totals.searchsorted(totals[-1] * random.random(256)).tolist()


def staged(mix_plan: MixPlan, pool: AudioPool, random: np.random.Generator) -> np.ndarray:
    """(scenes, frames, MELS) log powers."""
    parts, *columns = zip(*mix_plan.pieces, strict=True)
    scene, at, length, voice, gain = map(np.array, columns)
    start, end = np.array([part[:2] for part in parts]).T
    # The last pieces run over a scene's end.
    counts = np.abs(end - start)
    room = mix_plan.frames + int(length.max())
    rows = np.abs(ranges(np.where(end < start, 1 - start, start), counts))  # Counting up from below 0 runs backwards.
    peak = np.array([part.peak for part in parts])

    contrasts = np.exp(random.uniform(-1, 1, mix_plan.voices) * _CONTRAST)[voice]
    timbres = (_TIMBRE * curves(random, mix_plan.voices, 8))[voice] + (gain + peak * (1 - contrasts))[:, None]
    power = pool.frames[rows].astype(np.float32)
    power *= contrasts.astype(np.float32).repeat(counts)[:, None]
    power += timbres.astype(np.float32).repeat(counts, 0)
    sizes = random.uniform(-1, 1, (mix_plan.voices, 1)) * _SIZE + _SHAPE * curves(random, mix_plan.voices, 4)
    rooms = some_rooms(random, mix_plan.scenes, _IN_ROOM)[scene]
    ends = np.minimum(at + length + _ECHO * (rooms[:, 0] > 0), room)
    places = np.stack([starts_of(counts), counts, scene * room + at, length, scene * room + ends], 1)
    heard = np.zeros((mix_plan.scenes * room, MELS), np.float32)
    bands = (_BANDS - sizes * _SHIFT)[voice]
    restage(np.exp(power, out=power), places, bands, rooms, heard, np.empty(MELS, np.float32))

    heard = heard.reshape(mix_plan.scenes, room, MELS)[:, : mix_plan.frames]
    levels = np.exp(-random.uniform(3, 14, mix_plan.scenes)) / MELS
    heard = heard + steady_noise(random, levels, np.full(mix_plan.scenes, mix_plan.frames)).reshape(heard.shape)
    heard *= microphones(random, mix_plan.scenes)[:, None]
    heard *= np.exp(random.uniform(-3, 7, (mix_plan.scenes, 1, 1)), dtype=np.float32)
    return np.log(heard + np.float32(FLOOR), out=heard)
