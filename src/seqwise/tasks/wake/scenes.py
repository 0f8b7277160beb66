"""Write scenes: a few seconds each of the phrase, near misses and other sound, in any order."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seqwise.tasks.wake.alignment import PARTS
from seqwise.tasks.wake.stock import MARGIN, Stock, Take

_PACE, _PART_PACE = 0.35, 0.35  # the most that the log of an event's length changes, and of each part's
_SPLICED = 0.3  # the share of the phrases that one voice begins and another ends
_SLIPPED = 0.5  # and in which one part is any other sound. That allows for accents.
_PHRASE, _NEAR_MISS = 0.3, 0.2  # shares of the events
_AFTER_PAUSE = 0.6  # the share of those two that surely follow a pause, as wake words mostly do
_CHANGED, _CHANGED_SHARE = 3, 0.45  # at least, in a near miss: parts, and their share of its length
_WITH_BED = 0.6  # the share of the scenes
_AFTERMATH = 30  # frames after a phrase that are still in its scene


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
class Script:
    scenes: int
    frames: int
    pieces: list[Piece] = field(default_factory=list)
    phrases: list[tuple[int, int]] = field(default_factory=list)  # the scene of each, and its end
    voices: int = 0


class Playwright:
    def __init__(self, stock: Stock, shares: np.ndarray, seed: int) -> None:
        self.stock, self.draw = stock, random.Random(seed)
        self._cells = self._drawn_cells(shares.cumsum(), np.random.default_rng(seed))

    def write(self, scenes: int, frames: int) -> Script:
        script, draw = Script(scenes, frames), self.draw
        for scene in range(scenes):
            at = draw.randrange(40)
            while at < frames - 20:
                kind = draw.random()
                is_other = kind >= _PHRASE + _NEAR_MISS
                event = self._other if is_other else self._phrase if kind < _PHRASE else self._near_miss
                if not is_other and draw.random() < _AFTER_PAUSE:
                    at += draw.randint(20, 40)
                at = self._stage(script, scene, at, event(), is_phrase=kind < _PHRASE)
                at += draw.choice([-MARGIN, 0, draw.randrange(70), draw.randrange(70)])
            if draw.random() < _WITH_BED:
                self._lay_bed(script, scene, -draw.uniform(1, 7))
        return script

    def _stage(self, script: Script, scene: int, at: int, parts: list[Part], is_phrase: bool) -> int:
        """Returns where the event ends."""
        draw, pieces = self.draw, list[Piece]()
        pace, gain, at = draw.uniform(-_PACE, _PACE), draw.uniform(-1.5, 0.5), max(at, 0)
        for part in parts:
            if count := abs(part.end - part.start):
                length = max(1, round(count * math.exp(pace + draw.uniform(-_PART_PACE, _PART_PACE))))
                pieces.append(Piece(part, scene, at, length, script.voices, gain - part.peak + draw.gauss(0, 0.3)))
                at += length
        if is_phrase:
            spoken = [piece for piece in pieces if piece.part.place]
            end = spoken[-1].at + spoken[-1].length
            if end + _AFTERMATH > script.frames:
                return self._stage(script, scene, pieces[0].at, self._other(), is_phrase=False)
            script.phrases.append((scene, end))
        script.pieces += [piece for piece in pieces if piece.at < script.frames]
        script.voices += 1
        return at

    def _lay_bed(self, script: Script, scene: int, gain: float) -> None:
        """Other sound, all through the scene and softer than its events."""
        at = 0
        while at < script.frames:
            part = self._crop(script.frames - at)._replace(cell=-1)
            script.pieces.append(Piece(part, scene, at, part.end - part.start, script.voices, gain - part.peak))
            at += part.end - part.start
        script.voices += 1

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
        draw, (before, *parts, after) = self.draw, self._phrase()
        head, body, tail = self._around_a_change(parts)
        match draw.randrange(6):
            case 0 | 1:  # A part is left out,
                body = []
            case 2 | 3:  # or is other sound.
                body = [self._crop(sum(part.end - part.start for part in body) + draw.randint(1, 10), is_loud=True)]
            case 4:
                head, body, tail = [], [Part(part.end, part.start, part.peak) for part in parts[::-1]], []
            case _:
                cut = draw.randint(3, PARTS - 3)
                head, body, tail = parts[cut:], [], parts[:cut]
        return [before, *head, *body, *tail, after]

    def _around_a_change(self, parts: list[Part]) -> tuple[list[Part], list[Part], list[Part]]:
        """The parts before, in and after a stretch to change. A few short ones would leave the phrase nearly whole."""
        size, lengths = self.draw.randint(_CHANGED, PARTS - 2), [part.end - part.start for part in parts]
        first = self.draw.choice([0, PARTS - size, self.draw.randint(0, PARTS - size)])
        while size < PARTS - 1 and sum(lengths[first : first + size]) < _CHANGED_SHARE * sum(lengths):
            size += 1
            first = min(first, PARTS - size)
        return parts[:first], parts[first : first + size], parts[first + size :]

    def _other(self) -> list[Part]:
        part = self._crop(self.draw.randint(40, 220))
        cuts = [*range(part.start, part.end, 30), part.end]
        return [part._replace(start=start, end=end) for start, end in pairwise(cuts)]

    def _take(self) -> Take:
        return self.draw.choice(self.draw.choice(self.stock.takes))

    def _parts(self, take: Take) -> list[Part]:
        first, last = take.extent()
        cuts = [first, *take.cuts, last]
        peak = float(self.stock.loudness[cuts[0] : cuts[-1]].max())
        return [Part(start, end, peak, place % (PARTS + 1)) for place, (start, end) in enumerate(pairwise(cuts))]

    def _crop(self, count: int, is_loud: bool = False) -> Part:
        """About `count` frames of other sound, around a drawn cell."""
        cell = next(self._cells)
        middle, first, last = self.stock.cells[cell].tolist()
        near = max(first, middle - 60)
        loudness = self.stock.loudness[near : min(last, middle + 60)]
        middle = near + int(loudness.argmax()) if is_loud else middle
        start = max(first, min(middle - round(count * self.draw.uniform(0.3, 0.8)), last - count))
        end = min(last, start + count)
        return Part(
            start, end, float(max(loudness.max(), self.stock.loudness[start:end].max())), cell=-1 if is_loud else cell
        )

    @staticmethod
    def _drawn_cells(totals: np.ndarray, random: np.random.Generator) -> Iterator[int]:
        while True:
            yield from totals.searchsorted(totals[-1] * random.random(256)).tolist()
