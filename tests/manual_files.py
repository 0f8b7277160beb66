"""Toy data under the file names that the manual uses."""

import json
import shutil
from pathlib import Path

import numpy as np
import toys
import xlsxwriter

from seqwise.tasks.embed import gender
from seqwise.tasks.music.midi import Tune
from seqwise.tasks.music.piece import Piece

_WORDS = ["paris", "man", "woman", "king", "queen", "young", "old", "younger", "older", "youth", "elderly", "good"]


def _write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, "utf-8")


def _folder(name):
    Path(name).mkdir()
    return Path(name)


def vectors():
    words = dict.fromkeys([*_WORDS, "she", "he", *gender.PROFESSIONS, *toys.PLACES[:1]])
    rows = np.random.default_rng(0).normal(size=(len(words), 8)).round(3)
    text = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, rows, strict=True))
    _write({"glove.6B.50d.txt": text, "glove.txt": text})


def texts():
    conll, topics = toys.conll(toys.names(30)), toys.topics(200) + f"{' '.join(_WORDS)}\n" * 5
    _write({"train.conll": conll, "test.conll": conll, "corpus.txt": topics, "corpus/1.txt": topics})
    _write({"test.txt": topics, "questions-words.txt": "man woman king queen\n"})


def reviews():
    labelled, table = toys.reviews(60), toys.table(toys.reviews(60))
    _write({"reviews.csv": table, "test.csv": table})
    _write({"labelled.txt": "".join(f"__label__{label} {text}\n" for text, label in labelled)})
    with xlsxwriter.Workbook("new.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["text", *(text for text, _ in labelled)])


def pairs():
    numbers = toys.spelled_numbers(20)
    german, english = ("\n".join(side) for side in zip(*numbers, strict=True))
    _write({"train.de": german, "test.de": german, "train.en": english, "test.en": english})
    _write({"pairs.tsv": toys.table(numbers, (), delimiter="\t")})


def tunes():
    for number, roll in enumerate(toys.arpeggios(4)):
        _write({f"others/{number}.json": json.dumps(roll)})
    Tune(*Piece.of_roll(roll), 2, 100).save("opening.mid")
    shutil.copy("opening.mid", _folder("tunes"))


def pictures():
    table = toys.captioned_pictures(Path())
    _write({"captions.csv": table, "test.csv": table})
    toys.picture_files([toys.picture("red")], _folder("holiday"))
    toys.tiny_encoder(Path())


def speech():
    table = toys.transcribed_beeps(Path()).replace(",", "\t")
    _write({"train.tsv": table, "test.tsv": table})
    shutil.copy("声 0.wav", "meeting.m4a")  # A sound is read by its content.


def wake_words():
    for name in ("recordings", "new-recordings"):
        toys.sound_files([toys.spaced(toys.WAKE_WORD)], _folder(name))
    for name, word in (("talk", "cba"), ("noise", "c"), ("other-talk", "ba"), ("false-triggers", "abcb")):
        toys.sound_files([toys.spaced(word)], _folder(name))


def text_encoder():
    _write({"texts.txt": toys.topics(250)})
    toys.tiny_text_encoder(Path())


BY_PAGE = {
    "README.md": [texts],
    "caption.md": [pictures],
    "classify.md": [reviews, vectors],
    "embed.md": [texts, vectors],
    "lm.md": [texts],
    "music.md": [tunes],
    "pretrained.md": [texts, reviews, text_encoder],
    "switching.md": [texts, reviews, wake_words],
    "tag.md": [texts, vectors],
    "transcribe.md": [speech],
    "translate.md": [pairs],
    "wake.md": [wake_words],
}
