"""What a captioner's report shows besides its errors."""

import math

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.data.images import jpeg, read_image
from seqwise.decoding.writer import Writer
from seqwise.search.beam import Search
from seqwise.tasks.caption.reading import Picture
from seqwise.tasks.caption.regions import SIZE
from seqwise.training.evaluation import Cases, Gaze


def gazes(writer: Writer, pictures: list[Picture], sources: Ragged, captions: list[str]) -> Cases:
    rows, side = [], math.isqrt(sources.lengths[0])
    for picture, text, (_, weights) in zip(pictures, captions, writer.follow(sources, captions, Search()), strict=True):
        words, places = writer.units.words_in(writer.units.split([text])[0])
        looks = np.array([weights[own].mean(0) for own in places]).reshape(len(words), side, side)
        gaze = Gaze(jpeg(read_image(picture.image, SIZE)), words, looks)
        rows.append({"caption": gaze, "reference": picture.captions[0]})
    return Cases("Where each word looked", "The regions that a word attended to are the bright ones.", rows)
