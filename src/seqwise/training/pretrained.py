"""Give a tagger or a classifier of texts its pretrained encoder, and a student the static table made from that."""

import contextlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import platformdirs

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock, with_time_estimate
from seqwise.core.settings import PretrainedTextSettings
from seqwise.data.batches import Ragged
from seqwise.errors import InputError, needing_extra
from seqwise.features.embedders import FrozenEmbedder
from seqwise.features.embedders.static import StaticEmbedder
from seqwise.features.embedders.transformer import TransformerEmbedder
from seqwise.features.encoder_files import encoder_folder
from seqwise.features.text.encoder_choice import EncoderChoice, Purpose, choose_encoder, named_encoder
from seqwise.features.text.words import Sentences, WordFeaturizer
from seqwise.training.trainer import fingerprint

MOST_TOKENS = 2_000_000  # Their vectors are held in memory.
STATIC_SIZE = 128  # of a student's vectors. Twice as many teach it no more.

# Past either, the best encoder would be slow on two cores.
_MANY_TOKENS = 400_000
_TOKENS_PER_MINUTE = 150_000

_LITTLE_DATA = 3000  # examples
_COVERAGE_SENTENCES = 200
_MOST_UNKNOWN = 0.3  # of the pieces
_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "vocab.txt")
_CONVERTERS = ("nn/embedders/pretrained_transformer.py", "nn/quantization.py")

log = logging.getLogger(__name__)


def with_encoder(
    featurizer: WordFeaturizer,
    sentences: Sentences,
    unlabelled: Sequence[str],
    purpose: Purpose,
    settings: PretrainedTextSettings,
    clock: Clock,
) -> WordFeaturizer:
    """Return the featurizer with the encoder that the settings ask for. One from the --from model is kept."""
    tokens = sum(map(len, sentences))
    embedder = featurizer.embedder
    is_wanted = embedder is None and settings.pretrained
    if tokens > MOST_TOKENS and (is_wanted or isinstance(embedder, TransformerEmbedder)):
        raise InputError(
            f"The data has {tokens:,} tokens, but the limit with a pretrained encoder is {MOST_TOKENS:,}. "
            "Give a part of it, or train without one."
        )
    if is_wanted:
        embedder = _load(_choose(sentences, tokens, purpose, settings), settings.threads, clock)
        texts = chain(chain.from_iterable(sentences), unlabelled)
        embedder.pieces = embedder.pieces.for_scripts_of(texts, embedder.facts.unknown)
        _check_coverage(embedder, sentences, settings)
    if isinstance(embedder, TransformerEmbedder):
        embedder.pace = partial(with_time_estimate, doing="Encoding the texts", minutes=settings.minutes, clock=clock)
    return replace(featurizer, embedder=embedder)


def suggest_encoder(examples: int, settings: PretrainedTextSettings) -> None:
    if examples < _LITTLE_DATA and not settings.pretrained:
        log.info("On so little data, --pretrained is usually far more accurate. It fetches an encoder, once.")


def _choose(sentences: Sentences, tokens: int, purpose: Purpose, settings: PretrainedTextSettings) -> EncoderChoice:
    if settings.encoder:
        return named_encoder(settings.encoder, purpose)
    is_hurried = settings.minutes is not None and tokens > _TOKENS_PER_MINUTE * settings.minutes
    choice = choose_encoder(sentences, purpose, must_be_quick=is_hurried or tokens > _MANY_TOKENS)
    log.info("The encoder is %s. --encoder names another.", choice.name)
    return choice


def student_embedder(teacher: FrozenEmbedder | None, clock: Clock) -> StaticEmbedder:
    """Return a static table: the principal components of what the encoder makes of each piece alone."""
    assert isinstance(teacher, TransformerEmbedder)

    def make() -> StaticEmbedder:
        _, ids = np.unique(teacher.pieces.rows, return_index=True)  # a piece for each row
        vectors = teacher.piece_vectors(Ragged(ids, np.ones(len(ids), int)))
        vectors -= vectors.mean(0)
        _, axes = np.linalg.eigh(vectors.T @ vectors)
        return StaticEmbedder(teacher.name, teacher.pieces.with_vectors(vectors @ axes[:, -STATIC_SIZE:]))

    key = fingerprint(teacher.name, *teacher.arrays().values(), ascii(teacher.graphs()), str(STATIC_SIZE))
    with clock.compiling("Made the student's table"):
        cached = _cached(key, make)
    return StaticEmbedder.from_dict(cached.preprocessor, cached, threads=None)


def _load(choice: EncoderChoice, threads: int | None, clock: Clock) -> TransformerEmbedder:
    """Return the encoder, converted once and then cached. Even importing transformers takes seconds."""
    folder = encoder_folder(choice.name, clock, _TOKENIZER_FILES)

    def make() -> TransformerEmbedder:
        with needing_extra("pretrained", "A pretrained encoder"):
            from seqwise.nn.embedders.pretrained_transformer import convert
        return convert(folder, choice)

    files = [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in folder.resolve().iterdir()]
    code = [(Path(__file__).parents[1] / source).read_text("utf-8") for source in _CONVERTERS]
    with clock.compiling("Converted the encoder"):
        cached = _cached(fingerprint(str(choice), str(sorted(files)), *code), make)
    return TransformerEmbedder.from_dict(cached.preprocessor, cached, threads)


def _cached(key: str, make: Callable[[], FrozenEmbedder]) -> Bundle:
    """Return an embedder in its saved form. It is made only if the cache folder has none under this key."""
    path = platformdirs.user_cache_path("seqwise") / "encoders" / key[:16]
    with contextlib.suppress(InputError):
        return Bundle.load(path)
    embedder = make()
    bundle = Bundle("encoder", {}, embedder.to_dict(), {})
    embedder.add_to(bundle)
    with contextlib.suppress(OSError, InputError):  # Without a cache, the next run makes it again.
        path.parent.mkdir(parents=True, exist_ok=True)
        bundle.save(path)
    return bundle


def _check_coverage(embedder: TransformerEmbedder, sentences: Sentences, settings: PretrainedTextSettings) -> None:
    step = 1 + len(sentences) // _COVERAGE_SENTENCES
    ids = embedder.pieces.split(sentences[::step], as_running_text=True).ids.values
    unknown_share = (ids == embedder.facts.unknown).sum() / max(len(ids), 1)
    if unknown_share > _MOST_UNKNOWN:
        raise InputError(
            f"{settings.encoder or embedder.name}: this encoder cannot read {unknown_share:.0%} of the text. "
            "Give --encoder one for this language."
        )
