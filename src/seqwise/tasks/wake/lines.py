"""What synthetic voices say besides the phrase: things that sound like it, and ordinary talk."""

import random
import re
from collections.abc import Callable, Iterator
from importlib.resources import files

_HAN = re.compile("[\u3400-\u9fff]")
_ENDINGS = [".", ".", ".", "!", "?", ","]


def is_chinese(text: str) -> bool:
    return bool(_HAN.search(text))


class Lines:
    def __init__(self, phrase: str, phonemes: Callable[[str], str], seed: int) -> None:
        """`phonemes` tells how a text sounds, since other spellings may be the phrase all the same."""
        self.phrase, self.phonemes, self.draw = phrase.strip(" .,!?。，！？"), phonemes, random.Random(seed)
        self.sound, self.space = phonemes(phrase), "" if is_chinese(phrase) else " "
        name = "talk_zh.txt" if is_chinese(phrase) else "talk_en.txt"
        self.sentences = files(__package__).joinpath(name).read_text("utf-8").splitlines()
        self.words = sorted({word for sentence in self.sentences for word in sentence.split()})

    def phrases(self, count: int) -> list[str]:
        return [self.phrase + self.draw.choice(_ENDINGS) for _ in range(count)]

    def others(self, count: int) -> list[str]:
        """Fewer, if the phrase is so short that nearly everything sounds like it."""
        kinds = [self._sound_alike, self._sound_alike, self._words, self._sentence]
        texts: Iterator[str] = (self.draw.choice(kinds)() for _ in range(4 * count))
        fitting = (text + self.draw.choice(_ENDINGS) for text in texts if self._is_other(text))
        return [text for _, text in zip(range(count), fitting, strict=False)]

    def _sound_alike(self) -> str:
        """The phrase, with its start, its end or its middle cut off or taken from another word."""
        draw, length = self.draw, len(self.phrase)
        size, word = draw.randint(1, max(1, 2 * length // 3)), draw.choice(self.words)
        first = draw.choice([0, length - size, draw.randint(0, length - size)])
        filling = draw.choice(["", word, word[: size + 1], word[-size - 1 :]])
        return self.phrase[:first] + filling + self.phrase[first + size :]

    def _words(self) -> str:
        return self.space.join(self.draw.choices(self.words, k=self.draw.randint(1, 3)))

    def _sentence(self) -> str:
        return self.space.join(self.draw.choice(self.sentences).split())

    def _is_other(self, text: str) -> bool:
        sound = self.phonemes(text)
        return bool(sound) and edits_within(self.sound, sound) >= max(1, round(0.35 * len(self.sound)))


def edits_within(pattern: str, text: str) -> int:
    """The fewest changes that turn some stretch of `text` into `pattern`."""
    row = [0] * (len(text) + 1)
    for count, wanted in enumerate(pattern, 1):
        above, row = row, [count]
        for place, found in enumerate(text):
            row.append(min(above[place] + (found != wanted), above[place + 1] + 1, row[-1] + 1))
    return min(row)
