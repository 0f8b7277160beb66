import numpy as np
import pytest
from toys import names

import seqwise
from seqwise import InputError, Tagger
from seqwise.tasks.tag import predictor

QUICK = {"epochs": 12, "hidden": 32}


@pytest.fixture(scope="module")
def tagger(toy_model):
    return seqwise.load(toy_model("tag"))


def found(model, text, **options):
    return [(entity.text, entity.label) for entity in model.predict([text], **options)[0].entities]


def test_offsets_point_into_the_original(tagger):
    (result,) = tagger.predict(["  Jane\u00a0 Eyre went\tto Ｏｓｌｏ."])
    assert [(e.start, e.end, e.label) for e in result.entities] == [(2, 12, "PER"), (21, 25, "LOC")]
    assert all(0.5 < entity.confidence <= 1 for entity in result.entities)
    assert result.tags == ["B-PER", "I-PER", "O", "O", "B-LOC", "O"]
    assert tagger.predict(["to Oslo."], tokenized=True)[0].tokens == ["to", "Oslo."]


def test_a_line_of_100_000_words(tagger):
    (result,) = tagger.predict(["Tom Sawyer went to Lima . " * 17_000])
    assert len(result.tags) == 102_000
    assert [entity.start for entity in result.entities if entity.text == "Lima"] == list(range(19, 442_000, 26))


def test_windows_agree_with_reading_the_whole(tagger, monkeypatch):
    text = " ".join(word for words, _ in names(300, seed=3) for word in words)
    windowed = tagger.predict([text])[0]
    monkeypatch.setattr(predictor, "WINDOW", 10_000)
    assert tagger.predict([text])[0].tags == windowed.tags


@pytest.mark.parametrize("unit", ["characters", "words"])
def test_raw_chinese_whichever_way_the_training_data_was_split(unit):
    kinds = {"PER": ["林黛玉", "武松", "孙悟空"], "LOC": ["苏州", "长安"]}
    data = names(150, frames=["PER 昨天 去了 LOC 。", "LOC 的 天气 很好", "我 认识 PER"], kinds=kinds)
    if unit == "characters":
        data = [
            (
                list("".join(words)),
                [
                    t if i == 0 else t.replace("B-", "I-")
                    for w, t in zip(words, tags, strict=True)
                    for i in range(len(w))
                ],
            )
            for words, tags in data
        ]
    assert found(Tagger.train(data, **QUICK), "武松昨天去了苏州。") == [("武松", "PER"), ("苏州", "LOC")]


@pytest.mark.parametrize("spell", [lambda word, tag: "01"[tag != "O"], lambda word, tag: f"LENGTH{len(word)}"])
def test_plain_labels_come_back_as_they_were_given(spell):
    data = [(words, list(map(spell, words, tags))) for words, tags in names(120)]
    model = Tagger.train(data, **QUICK)
    assert [model.predict([" ".join(words)])[0].tags for words, _ in data[:9]] == [tags for _, tags in data[:9]]
    with pytest.raises(InputError, match="the model tags plain labels"):
        model.evaluate(names(5))


@pytest.mark.parametrize("cell", ["rnn", "gru", "gru-simple", "gru-cudnn"])
def test_other_cells_learn(cell):
    assert Tagger.train(names(120), cell=cell, layers=2, epochs=12, hidden=24).evaluate(names(50, seed=1))["f1"] > 0.95


def test_words_known_only_to_the_vectors_are_recognised(write, caplog):
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefgh"), 7)).title() for _ in range(400)]
    rows = random.normal(0, 0.2, (400, 8)) + np.where(np.arange(400) % 2, 1, -1)[:, None]
    vectors = write("".join(f"{w.lower()} {' '.join(map(str, row))}\n" for w, row in zip(words, rows, strict=True)))

    def sentences(some):
        return names(300, frames=["see PER", "see LOC"], kinds={"PER": some[::2], "LOC": some[1::2]})

    caplog.set_level("INFO")
    assert Tagger.train(sentences(words[:300]), vectors=vectors, **QUICK).evaluate(sentences(words[300:]))["f1"] > 0.9
    assert "Vectors cover 50.0% of the training tokens" in caplog.text
    small = Tagger.train([(words[-2:], ["B-PER", "O"])], vectors=vectors, vector_words=10, steps=1, hidden=32)
    assert small.info()["vector_words"] == 12


def test_from_adds_labels_and_words_and_keeps_what_was_learned(toy_model):
    data = names(60, frames=["We ate FOOD today ."], kinds={"FOOD": ["green tea", "rice"]}) + names(120)
    barely = Tagger.train(data, from_model=toy_model("tag"), steps=1)
    assert barely.labels == ["LOC", "PER", "FOOD"]
    assert barely.evaluate(names(50))["f1"] > 0.9
    assert found(Tagger.train(data, from_model=toy_model("tag"), epochs=15), "We ate rice today.") == [("rice", "FOOD")]
    with pytest.raises(InputError, match="`hidden` is 8, but `from_model` has 32"):
        Tagger.train(data, from_model=toy_model("tag"), hidden=8)


def test_the_dev_score_is_the_saved_files_score(tmp_path):
    dev = names(80, seed=1, kinds={"PER": ["Peter Pan", "Oslo"], "LOC": ["Rome"]})
    dev.append((["It", "rained"], ["O", "B-PER"]))  # No tagger gets this right.
    Tagger.train(names(120), dev=dev, **QUICK).save(tmp_path / "model")
    model = seqwise.load(tmp_path / "model")
    assert 0 < model.info()["scores"]["f1"] == model.evaluate(dev)["f1"] < 1


def test_data_without_entities_is_refused():
    with pytest.raises(InputError, match="nothing to learn"):
        Tagger.train([(["a", "b"], ["O", "O"])])


def test_from_keeps_the_tag_column_and_learns_to_find_words(write, tmp_path):
    Tagger.train(write("武 B-A B-X\n松 O O\n"), tag_column=2, output=tmp_path / "parent", steps=1, hidden=32)
    child = Tagger.train(write("Emma B-B B-Y\nleft B-A O\n"), from_model=tmp_path / "parent", steps=1)
    assert (child.labels, child.predict(["Emma 武松"])[0].tokens) == (["A", "B"], ["Emma", "武", "松"])


def test_what_follows_a_word_can_decide_its_tag():
    examples = [("Teddy Roosevelt was a President", [(0, 15, "PER")]), ("Teddy bears are on sale", [])]
    tagger = Tagger.train(examples * 10, steps=80, hidden=32)
    assert [result.tags[0] for result in tagger.predict([text for text, _ in examples])] == ["B-PER", "O"]
