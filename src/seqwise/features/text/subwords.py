"""Learn subwords with SentencePiece, set up so that splitting loses nothing of the text."""

import io
from collections.abc import Sequence

SPACE = "▁"  # SentencePiece's mark for a space

_ESCAPED_SPACE = "\U0010fffd"  # stands in for that mark where the text itself has one
_LONGEST_SENTENCE = 1000  # characters. SentencePiece skips long sentences, so lines are cut.
_LEAST_MERGES = 100  # The vocabulary has room for every character, and for this many pieces more.
_DEFAULT_THREADS = 2


def escape_space_marks(text: str) -> str:
    return text.replace(SPACE, _ESCAPED_SPACE)


def restore_spaces(piece: str) -> str:
    """Return the text that a piece stands for."""
    return piece.replace(SPACE, " ").replace(_ESCAPED_SPACE, SPACE)


def train_subwords(lines: Sequence[str], size: int, threads: int | None) -> bytes:
    """Return a SentencePiece model of about `size` pieces, learned by byte-pair encoding."""
    from sentencepiece import SentencePieceTrainer

    sentences = []
    for line in map(escape_space_marks, lines):
        for start in range(0, len(line), _LONGEST_SENTENCE):
            sentences.append(line[start : start + _LONGEST_SENTENCE])
    characters = set("".join(sentences))
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter([*sentences, "a"]),  # Training fails if there is no text at all.
        model_writer=model,
        model_type="bpe",
        vocab_size=max(size, len(characters) + _LEAST_MERGES),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        bos_id=-1,
        eos_id=-1,
        num_threads=threads or _DEFAULT_THREADS,
        minloglevel=2,  # errors only
    )
    return _without_private_pieces(model.getvalue(), lines)


def _without_private_pieces(subwords: bytes, lines: Sequence[str]) -> bytes:
    """Return the model without the pieces that only one line has.

    Where few words repeat, SentencePiece makes a piece of every word, even of a password that one line has.
    """
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    model = ModelProto.FromString(subwords)
    text = "".join(f" {line}\n" for line in lines)
    text = escape_space_marks(text).replace(" ", SPACE)
    for index in reversed(range(len(model.pieces))):
        entry = model.pieces[index]
        is_merged = entry.type == entry.NORMAL and len(entry.piece) > 1
        if is_merged and not _is_in_several_lines(entry.piece, text):
            del model.pieces[index]
    return model.SerializeToString()


def _is_in_several_lines(piece: str, text: str) -> bool:
    first = text.find(piece)
    if first < 0:
        return False
    end_of_line = text.index("\n", first)
    return text.find(piece, end_of_line) >= 0
