"""Which pretrained encoder suits a task, a language and an amount of text."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Literal, NamedTuple

import chardet

from seqwise.features.text.tokenizer import is_unspaced

Language = Literal["English", "Chinese", "other"]
Purpose = Literal["tag", "few labels", "many labels"]

FEW_LABELS = 5  # So few labels tend to be judgements, such as sentiment. More tend to be topics or intents.

_SAMPLE_SENTENCES = 500
_SAMPLE_WORDS = 20_000


class EncoderChoice(NamedTuple):
    """A word's vector is the mean of the layers between two shares of the encoder's depth. Later ones are cut off."""

    name: str
    lowest: float
    highest: float

    def layers(self, depth: int) -> range:
        """Return the layers' numbers, which count from 1."""
        return range(max(1, round(self.lowest * depth)), max(1, round(self.highest * depth)) + 1)


_MPNET = "sentence-transformers/all-mpnet-base-v2"
_MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_E5 = "intfloat/e5-base-v2"
_CHINESE_BERT = "google-bert/bert-base-chinese"
_XLM_ROBERTA = "FacebookAI/xlm-roberta-base"
_MULTILINGUAL_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# The top of a sentence encoder has forgotten the single words that a tagger needs.
_TAG_LAYERS = (1 / 6, 3 / 4)
_LAST_LAYER = (1, 1)

# The best, and then a quicker one for when there is much text or little time.
_CHOICES: dict[tuple[Language, Purpose], tuple[EncoderChoice, EncoderChoice]] = {
    ("English", "tag"): (EncoderChoice(_MPNET, *_TAG_LAYERS), EncoderChoice(_MINILM, *_TAG_LAYERS)),
    ("English", "few labels"): (EncoderChoice(_E5, 3 / 4, 1), EncoderChoice(_MINILM, 1 / 2, 1)),
    ("English", "many labels"): (EncoderChoice(_MPNET, *_LAST_LAYER), EncoderChoice(_MINILM, *_LAST_LAYER)),
    ("Chinese", "tag"): (EncoderChoice(_CHINESE_BERT, 7 / 12, 1), EncoderChoice(_CHINESE_BERT, 1 / 6, 1 / 3)),
    ("Chinese", "few labels"): (
        EncoderChoice(_CHINESE_BERT, 7 / 12, 1),
        EncoderChoice(_MULTILINGUAL_MINILM, 7 / 12, 1),
    ),
    ("Chinese", "many labels"): (EncoderChoice(_CHINESE_BERT, 7 / 12, 1), EncoderChoice(_CHINESE_BERT, 1 / 6, 1 / 3)),
    ("other", "tag"): (EncoderChoice(_XLM_ROBERTA, *_TAG_LAYERS), EncoderChoice(_MULTILINGUAL_MINILM, *_TAG_LAYERS)),
    ("other", "few labels"): (EncoderChoice(_MULTILINGUAL_MINILM, 7 / 12, 1),) * 2,
    ("other", "many labels"): (EncoderChoice(_MULTILINGUAL_MINILM, 1 / 12, 1),) * 2,
}


def choose_encoder(language: Language, purpose: Purpose, *, must_be_quick: bool) -> EncoderChoice:
    best, quick = _CHOICES[language, purpose]
    return quick if must_be_quick else best


def language_of(sentences: Sequence[Sequence[str]]) -> Language:
    step = 1 + len(sentences) // _SAMPLE_SENTENCES
    words = list(islice(chain.from_iterable(sentences[::step]), _SAMPLE_WORDS))
    text = "".join(words) if is_unspaced("".join(words)) else " ".join(words)
    match chardet.detect(text.lower().encode(errors="replace"))["language"]:
        case "en":
            return "English"
        case "zh":
            return "Chinese"
    return "other"
