"""Inputs as people really give them: in any letter case, without apostrophes, and in data frames."""

import random

import pandas as pd
import pytest
import toys

import seqwise
from seqwise.features.text.truecasing import Truecaser


@pytest.mark.parametrize("case", [str.lower, str.title, str.upper, str.capitalize])
def test_a_tagger_finds_names_in_any_case(case, toy_model):
    sentences = [(case(" ".join(words)).split(), tags) for words, tags in toys.names(100, seed=1)]
    assert seqwise.load(toy_model("tag")).evaluate(sentences)["f1"] > 0.9


def test_a_tagger_that_learned_no_capitals_reads_them():
    lower = [([word.lower() for word in words], tags) for words, tags in toys.names(120)]
    tagger = seqwise.Tagger.train(lower, epochs=12, hidden=32)
    assert tagger.evaluate(toys.names(100, seed=1))["f1"] > 0.95


def test_a_classifier_reads_contractions_without_their_apostrophes():
    examples = [
        ("the soup is n't good", "neg"),
        ("it 's good", "pos"),
        ("I don’t like it", "neg"),
        ("I like it", "pos"),
    ]
    model = seqwise.Classifier.train(examples * 5, steps=20, hidden=16)
    written = model.predict(["The soup isn't good", "It's good", "I don't like it"])
    assert model.predict(["The soup isnt good", "Its good", "I dont like it"]) == written
    assert [result.label for result in written] == ["neg", "pos", "neg"]


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("ein hund isnt in der eu", "Ein Hund isn't in der EU"),
        ("EIN HUND ISNT IN DER EU", "Ein Hund isn't in der EU"),
        ("Ein Hund Isnt In Der Eu", "Ein Hund isn't in der EU"),
        ("Ein hund in Bonn", "Ein hund in Bonn"),
        ("its 你好 12", "Its 你好 12"),
    ],
)
def test_a_translator_restores_what_its_training_inputs_had(typed, read):
    assert Truecaser.fit(["Ein Hund isn't in der EU", "Der Hund isn't its, it's in der EU", "So it's"])(typed) == read


def test_words_are_not_taken_for_contractions():
    assert Truecaser.fit(["So he'll say it's Ann's, I'll say"] * 2)("So its hell, ill Anns") == "So its hell, ill Anns"


def test_case_that_a_translator_learned_from_is_kept():
    assert list(map(Truecaser.fit(["anna", "Anna", "ANNA"] * 2), ["anna", "Anna", "ANNA"])) == ["anna", "Anna", "ANNA"]


def test_a_model_of_tokenised_words_reads_typed_text():
    model = seqwise.LanguageModel.train([["the cat , full , is n't here ."] * 9], unit="word", steps=2, hidden=32)
    typed, tokenised = model.predict(["The cat, full, isn't here.", "the cat , full , is n't here ."])
    assert (typed.unknown, typed.log_probability) == ([], tokenised.log_probability)


def test_a_translator_reads_upper_case():
    draw = random.Random(0)
    pairs = [(" ".join(words := draw.choices(["un", "deux"], k=2)), words[0][0]) for _ in range(40)]
    model = seqwise.Translator.train(pairs, steps=60, hidden=32)
    assert [output.text for output in model.predict(["UN DEUX", "Deux un"])] == ["u", "d"]


@pytest.mark.parametrize("task", ["classify", "tag", "lm", "embed", "translate"])
def test_a_data_frame_is_read_as_a_table(task, toy_model):
    model, texts = seqwise.load(toy_model(task)), ["the soup was good", "", "cat 12"]
    frame = pd.DataFrame({"id": [7, 8, 9], "text": pd.array([text or None for text in texts], "string")})
    assert model.predict(frame) == model.predict(texts)
    assert model.predict(frame[:0]) == []
    with pytest.raises(TypeError, match="data frame"):
        model.predict({"text": texts})


def test_a_data_frame_of_paths_is_read(toy_model, tmp_path):
    model, paths = seqwise.load(toy_model("transcribe")), toys.sound_files([toys.beeps("cab")], tmp_path)
    assert model.predict(pd.DataFrame({"path": paths})) == model.predict(paths)


def test_a_data_frame_trains_and_scores():
    frame = pd.DataFrame(toys.reviews(60), columns=["review", "verdict"])
    assert seqwise.Classifier.train(frame, steps=30, hidden=16).evaluate(frame)["accuracy"] == 1
    assert seqwise.LanguageModel.train(frame, steps=1, hidden=32).evaluate(frame)["tokens"] > 60
