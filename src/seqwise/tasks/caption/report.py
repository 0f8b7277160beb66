"""What a captioner's report shows besides its errors."""

import math

import numpy as np

from seqwise.core.evaluation import ExampleTable, ImageAttention
from seqwise.data.batches import Ragged
from seqwise.decoding.beam import SearchOptions
from seqwise.decoding.generator import Generator
from seqwise.features.image import SIZE
from seqwise.io.image import jpeg, read_image
from seqwise.tasks.caption.formats import CaptionExample


def attention_maps(
    generator: Generator, pictures: list[CaptionExample], sources: Ragged, captions: list[str]
) -> ExampleTable:
    """Return a table of each caption's attention over its picture, word by word."""
    side = math.isqrt(sources.lengths[0])  # The regions are a square grid.
    tokenizer = generator.tokenizer
    scored = generator.score_targets(sources, captions, SearchOptions())
    rows = []
    for picture, caption, (_, token_weights) in zip(pictures, captions, scored, strict=True):
        words, token_positions = tokenizer.words_in(tokenizer.split([caption])[0])
        word_weights = np.array([token_weights[positions].mean(0) for positions in token_positions])
        image = jpeg(read_image(picture.input, SIZE))
        attention = ImageAttention(image, words, word_weights.reshape(len(words), side, side))
        rows.append({"caption": attention, "reference": picture.target[0]})
    return ExampleTable("Where each word looked", "The regions that a word attended to are the bright ones.", rows)
