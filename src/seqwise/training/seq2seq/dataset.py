"""What a task gives to have an encoder and its decoder taught."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from seqwise.core.bundle import Bundle, Graph
from seqwise.data.batches import Ragged
from seqwise.errors import InputError
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer, Unit
from seqwise.features.text.tokenizer import is_unspaced
from seqwise.training.seq2seq.settings import DecoderSettings

MOST_TOKENS = 2000  # in an input or an output, since attention costs their product

_MOST_WORDS = 50_000
_SAMPLE_LINES = 50_000


@dataclass(frozen=True, kw_only=True)
class Seq2SeqDataset:
    settings: DecoderSettings
    sources: Callable[[np.ndarray, np.random.Generator], Ragged]  # what the encoder reads of these inputs, varied anew
    source_lengths: np.ndarray  # (B,)
    targets: Ragged  # each input's in turn, with their ENDs
    target_counts: np.ndarray  # (B,) how many each input has
    vocabulary: int
    fingerprint: str
    dev_size: int  # inputs
    finish: Callable[[dict[str, np.ndarray], dict[str, Graph]], Bundle]  # the model with these parts, scored on dev
    inherited: dict[str, np.ndarray]  # the weights of --from
    chosen_by: str = "chrf"  # It sees progress even in one-word outputs, where BLEU stays at 0.
    ctc_share: float = 0.0  # of the loss. At 1 there is no attention decoder.
    epochs: int | None = None  # of an untimed run, if the outputs' size is no guide


def fit_tokenizer(
    texts: Sequence[str],
    places: Sequence[str],
    settings: DecoderSettings,
    start: ReversibleTokenizer | None,
    prefers_words: bool = False,
) -> tuple[ReversibleTokenizer, Ragged]:
    """Units for these texts, or `start` with their new tokens; and the texts in those units."""
    characters = sum(map(len, texts))
    sample = texts[:: 1 + len(texts) // _SAMPLE_LINES]
    is_long = characters > max(25 * len(texts), 150_000)
    is_wordy = (is_long or prefers_words) and not is_unspaced(" ".join(sample[:2000]))
    unit: Unit = settings.unit or ("subword" if is_wordy else "char")
    size = settings.vocabulary or int(np.clip(3.3 * characters**0.5, 200, 8000))
    tokenizer = start or ReversibleTokenizer.learned(unit, sample, size, settings.threads)
    lines = tokenizer.split(texts)
    tokenizer = tokenizer.knowing(Counter(chain.from_iterable(lines)), _MOST_WORDS)
    return tokenizer, checked(tokenizer.encode(lines), places)


def checked(encoded: Ragged, places: Sequence[str]) -> Ragged:
    if (longest := encoded.lengths.max(initial=0)) > MOST_TOKENS:
        place = places[int(encoded.lengths.argmax())]
        raise InputError(
            f"{place}: the text has {longest:,} tokens, but the limit is {MOST_TOKENS:,}. Split it into sentences."
        )
    return encoded
