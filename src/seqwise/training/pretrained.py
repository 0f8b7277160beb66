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
from seqwise.features.text.encoder_choice import EncoderChoice, Purpose, choose_encoder, language_of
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
_CONVERTERS = (
    "nn/embedders/pretrained_transformer.py",
    "nn/quantization.py",
    "nn/export.py",
    "features/embedders/transformer.py",
    "features/text/pieces.py",
)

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
    encoder = featurizer.embedder
    if encoder is None and settings.pretrained:
        _check_size(sentences)
        whole = _load(_choose(sentences, purpose, settings), settings.threads, clock)
        encoder = whole.for_scripts_of(chain(chain.from_iterable(sentences), unlabelled))
    if not isinstance(encoder, TransformerEmbedder):
        return featurizer
    _check_size(sentences)
    _check_coverage(encoder, sentences, "text")
    _check_coverage(encoder, [text.split() for text in unlabelled[:_COVERAGE_SENTENCES]], "unlabelled text")
    pace = partial(with_time_estimate, doing="Encoding the texts", minutes=settings.minutes, clock=clock)
    return replace(featurizer, embedder=replace(encoder, pace=pace))


def suggest_encoder(examples: int, settings: PretrainedTextSettings) -> None:
    if examples < _LITTLE_DATA and not settings.pretrained:
        log.info("On so little data, --pretrained is usually far more accurate. It fetches an encoder, once.")


def _choose(sentences: Sentences, purpose: Purpose, settings: PretrainedTextSettings) -> EncoderChoice:
    language = language_of(sentences)
    if settings.encoder:  # It gets the default's layers, so that a folder that holds the default gives the same model.
        return choose_encoder(language, purpose, must_be_quick=False)._replace(name=settings.encoder)
    tokens = sum(map(len, sentences))
    is_hurried = settings.minutes is not None and tokens > _TOKENS_PER_MINUTE * settings.minutes
    choice = choose_encoder(language, purpose, must_be_quick=is_hurried or tokens > _MANY_TOKENS)
    seems = "neither English nor Chinese" if language == "other" else language
    log.info("The text seems to be %s, and its encoder is %s. --encoder names another.", seems, choice.name)
    return choice


def student_embedder(teacher: FrozenEmbedder | None, clock: Clock) -> StaticEmbedder:
    """Return a static table: the principal components of what the encoder makes of each piece alone."""
    assert isinstance(teacher, TransformerEmbedder)

    def make() -> StaticEmbedder:
        _, ids = np.unique(teacher.pieces.rows, return_index=True)  # a piece for each row
        vectors = teacher.piece_vectors(Ragged(ids, np.ones(len(ids), int)))
        vectors -= vectors.mean(0)
        _, axes = np.linalg.eigh(vectors.T @ vectors)
        return StaticEmbedder(teacher.facts.name, teacher.pieces.with_vectors(vectors @ axes[:, -STATIC_SIZE:]))

    key = fingerprint(teacher.facts.name, *teacher.arrays().values(), ascii(teacher.graphs()), str(STATIC_SIZE))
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


def _check_size(sentences: Sentences) -> None:
    tokens = sum(map(len, sentences))
    if tokens > MOST_TOKENS:
        raise InputError(
            f"The data has {tokens:,} tokens, but the limit with a pretrained encoder is {MOST_TOKENS:,}. "
            "Give a part of it, or train without one."
        )


def _check_coverage(encoder: TransformerEmbedder, sentences: Sentences, what: str) -> None:
    step = 1 + len(sentences) // _COVERAGE_SENTENCES
    pieces = encoder.pieces
    ids = pieces.split(sentences[::step], as_running_text=True).ids.values
    is_unknown = pieces.rows[ids] == pieces.rows[encoder.facts.unknown]
    if is_unknown.sum() > _MOST_UNKNOWN * len(ids):
        raise InputError(
            f"The encoder cannot read {is_unknown.mean():.0%} of the {what}. "
            "Check the files, or start afresh with an --encoder for their language."
        )
