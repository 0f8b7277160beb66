import math
import os
import signal

import numpy as np
import pytest
from toys import RATED, names, topics

import seqwise
from seqwise import InputError, TrainingError, WordVectors
from seqwise.core.clock import Clock
from seqwise.tasks.embed.module import windows
from seqwise.tasks.embed.settings import EmbedSettings
from seqwise.tasks.embed.trainers import trainer_for

SENTENCES = [line.split() for line in topics(1500).splitlines()]
METHODS = [
    *({"method": m, "loss": loss} for m in ("skipgram", "cbow") for loss in ("negative", "hierarchical", "softmax")),
    {"method": "glove", "epochs": 200},
    {"method": "nplm"},
    {"method": "nplm", "context": "both", "negative": 5},
]


def named(options):
    return "-".join(map(str, options.values()))


@pytest.mark.parametrize("options", METHODS, ids=named)
def test_every_method_finds_the_topics_and_reports_each_epochs_loss(options):
    options = {"epochs": 4, "dim": 10} | options
    model = WordVectors.train(SENTENCES, **options)
    assert {word for word, _ in model.similar("cat", 4)} == {"dog", "horse", "mouse", "goat"}
    losses = model.info()["epoch_losses"]
    assert len(losses) == options["epochs"]
    assert 0 < losses[-1] < losses[0]
    if options.get("loss") in ("softmax", "hierarchical"):  # Given its topic, a word is one of five.
        assert losses[-1] == pytest.approx(math.log(5), abs=0.05)


@pytest.mark.parametrize("options", [METHODS[0], *METHODS[-3:-1]], ids=named)
def test_resuming_on_one_thread_ends_where_an_uninterrupted_run_does(options, tmp_path):
    options = options | {"epochs": 2 if options["method"] != "glove" else 20, "threads": 1, "dim": 10}

    def interrupt(progress):
        if progress.step == 7:
            os.kill(os.getpid(), signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt, match="resume=True"):
        WordVectors.train(SENTENCES, output=tmp_path / "m", progress=interrupt, **options)
    signal.signal(signal.SIGINT, before)
    with pytest.raises(InputError, match="data has changed"):
        WordVectors.train(SENTENCES[::-1], output=tmp_path / "m", resume=True)
    resumed = WordVectors.train(SENTENCES, output=tmp_path / "m", resume=True, threads=1)
    whole = WordVectors.train(SENTENCES, **options)
    np.testing.assert_array_equal(resumed.matrix, whole.matrix)
    assert resumed.info()["epoch_losses"] == whole.info()["epoch_losses"]


def test_nplm_contexts_stop_at_the_ends_of_lines():
    contexts, targets = windows(np.array([[1, -1, 2, 3, -1, 4, 5]]), 2, both_sides=True, edge=9)
    assert (contexts.tolist(), targets.tolist()) == ([[9, 9, 3, 9], [2, 9, 9, 9]], [2, 3])


def test_dev_scores_and_from(toy_model):
    parent = seqwise.load(toy_model("embed"))
    model = WordVectors.train([["cat", "lynx", "dog"]] * 300, from_model=toy_model("embed"), dev=RATED, epochs=2)
    assert model.words == [*parent, "lynx"]
    assert model.similar("lynx", 1)[0].word in ("cat", "dog", "horse", "mouse", "goat")
    np.testing.assert_array_equal(model["red"], parent["red"])
    assert model.info()["scores"]["spearman"] == model.evaluate(RATED)["spearman"] > 0.7


@pytest.mark.parametrize("dev", [[("cat", "dog", "lynx", "goat")], [("cat", "dog", 1), ("cat", "lynx", 2)]])
def test_a_dev_set_without_vectors_is_refused_before_training(dev):
    with pytest.raises(InputError, match="Too few"):
        WordVectors.train(SENTENCES, dev=dev, progress=lambda _: pytest.fail("training began"))


def test_a_tagger_takes_an_embed_model_as_its_vectors(tmp_path):
    WordVectors.train([words for words, _ in names(200)], output=tmp_path / "v", dim=8, epochs=1)
    assert seqwise.Tagger.train(names(9), vectors=tmp_path / "v", steps=1, hidden=32).info()["vector_words"] > 20


def test_the_outputs_name_chooses_its_format(tmp_path):
    model = WordVectors.train(SENTENCES, output=tmp_path / "v.vec", dim=4, epochs=1)
    assert (tmp_path / "v.vec").read_text("utf-8").startswith("15 4\n")
    np.testing.assert_array_equal(seqwise.load(tmp_path / "v.vec").matrix, model.matrix)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no line has two"),
        ("a\nb\n" * 9, {}, "no line has two"),
        ("a b c", {"min_count": 2}, "give `min_count=1`"),
        ("a b c", {"sample": 1e-30, "min_count": 1}, "Nothing was learned"),
        ("a b", {"method": "glove", "negative": 5}, "`negative` does not apply"),
        ("a b", {"x_max": 5}, "`x_max` does not apply"),
    ],
)
def test_settings_that_train_nothing_leave_an_earlier_file_alone(write, text, options, message):
    output = write("earlier", "model.seqwise")
    with pytest.raises((InputError, TrainingError), match=message):
        WordVectors.train(write(text), output=output, force=True, **options)
    assert output.read_text() == "earlier"


def test_vectors_are_not_written_into_their_corpus(write, tmp_path):
    write(topics(50), "corpus.txt")
    with pytest.raises(InputError, match="would be read as input"):
        WordVectors.train(tmp_path, output=tmp_path / "v.vec")


def test_a_diverging_run_writes_no_model(tmp_path):
    with pytest.raises(TrainingError, match="learning_rate"):
        WordVectors.train(SENTENCES, output=tmp_path / "m", learning_rate=1, window=8, sample=0, negative=50, epochs=3)
    assert not (tmp_path / "m").exists()


def test_the_work_is_cut_alike_whatever_the_length_of_lines():
    words = [word for sentence in SENTENCES for word in sentence]

    def pieces(length):
        lines = [words[at : at + length] for at in range(0, len(words), length)]
        with trainer_for(lines, None, EmbedSettings(dim=8, sample=0), None, Clock()) as trainer:
            return len(trainer._starts)

    assert pieces(len(words)) <= pieces(2) <= 2 * pieces(len(words))


def test_subsampling_and_negatives_follow_gensim():
    Theirs = pytest.importorskip("gensim.models").Word2Vec

    from seqwise.tasks.embed.dataset import prepare
    from seqwise.tasks.embed.settings import EmbedSettings
    from seqwise.tasks.embed.word2vec import Word2Vec

    sentences = [[word] * count for word, count in zip("abcde", [900, 300, 40, 7, 2], strict=True)]
    (theirs := Theirs(sample=1e-2, min_count=1)).build_vocab(sentences)
    with prepare(sentences, None, EmbedSettings(sample=1e-2, min_count=1), None) as dataset:
        tables = Word2Vec(dataset, 1)._tables
    assert tables.keep[:-1] / 2**32 == pytest.approx(theirs.wv.expandos["sample_int"] / 2**32, abs=1e-6)
    stays = tables.aliases[:, 0] / 2**32
    drawn = (stays + np.bincount(tables.aliases[:, 1], 1 - stays, 5)) / 5
    assert drawn == pytest.approx(np.diff(theirs.cum_table, prepend=0) / 2**31, abs=1e-6)
