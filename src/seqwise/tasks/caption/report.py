"""What a captioner's report shows besides its errors."""

import math

import numpy as np

from seqwise.core.evaluation import Cases, ImageAttention
from seqwise.data.batches import Ragged
from seqwise.decoding.beam import Search
from seqwise.decoding.generator import Generator
from seqwise.features.image import SIZE
from seqwise.io.image import jpeg, read_image
from seqwise.tasks.caption.formats import Picture


def gazes(generator: Generator, pictures: list[Picture], sources: Ragged, captions: list[str]) -> Cases:
    rows = []
    side = math.isqrt(sources.lengths[0])
    for picture, text, (_, weights) in zip(
        pictures, captions, generator.score_targets(sources, captions, Search()), strict=True
    ):
        words, places = generator.tokenizer.words_in(generator.tokenizer.split([text])[0])
        looks = np.array([weights[own].mean(0) for own in places]).reshape(len(words), side, side)
        gaze = ImageAttention(jpeg(read_image(picture.image, SIZE)), words, looks)
        rows.append({"caption": gaze, "reference": picture.captions[0]})
    return Cases("Where each word looked", "The regions that a word attended to are the bright ones.", rows)
