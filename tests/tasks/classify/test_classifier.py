import csv
import io
import json
import random

import numpy as np
import pytest
from sklearn import metrics
from toys import BAD, FILLERS, GOOD, reviews, table

import seqwise
from seqwise import Classifier, InputError, WordVectors
from seqwise.io.tables.table import read_table

QUICK = {"hidden": 16, "epochs": 4}


def noisy(count, seed):
    """A fifth of the labels are flipped."""
    draw = random.Random(seed)
    return [(text, {"pos": "neg", "neg": "pos"}[y] if draw.random() < 0.2 else y) for text, y in reviews(count, seed)]


def test_scores_equal_scikit_learns_and_confidence_is_calibrated():
    model, test = Classifier.train(noisy(1500, 0), dev=noisy(1000, 1), **QUICK), noisy(2000, 2)
    results, truth, scores = model.predict([text for text, _ in test]), [y for _, y in test], model.evaluate(test)
    predicted, chances = [result.label for result in results], [result.probabilities["pos"] for result in results]
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    assert scores["auc"] == pytest.approx(metrics.roc_auc_score(truth, chances), abs=1e-4)
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(truth, chances), abs=1e-4)
    assert np.mean([result.confidence for result in results]) == pytest.approx(0.8, abs=0.03)


def test_word_order_counts_beyond_any_ngram():
    def contrasts(count, seed):
        draw = random.Random(seed)
        for index in range(count):
            first, last = [draw.choice(GOOD[:3]), draw.choice(BAD[:3])][:: 1 if index % 2 else -1]
            gaps = [" ".join(draw.choices(FILLERS[:5], k=3)) for _ in range(3)]
            yield f"{gaps[0]} {first} {gaps[1]} {last} {gaps[2]}", ["pos", "neg"][index % 2]

    assert Classifier.train(contrasts(600, 0)).evaluate(contrasts(200, 1))["accuracy"] > 0.95


def test_ratings():
    words = ["awful", "poor", "fair", "good", "superb"]
    data = [(f"{text} {words[n % 5]}", f"{n % 5 + 1} stars") for n, (text, _) in enumerate(reviews(200))]
    model = Classifier.train(data, **QUICK)
    results = model.predict([text for text, _ in data])
    assert results[0].rating == pytest.approx(np.dot(list(results[0].probabilities.values()), range(1, 6)), abs=1e-4)
    errors = [abs(result.rating - n % 5 - 1) for n, result in enumerate(results)]
    assert model.evaluate(data)["mae"] == pytest.approx(np.mean(errors), abs=1e-4)
    named = Classifier.train([(text, text.split()[-1]) for text, _ in data], order=",".join(words), **QUICK)
    assert named.predict(["awful"])[0].rating < 2 < 4 < named.predict(["superb"])[0].rating


def test_several_labels(write):
    draw, topics = random.Random(0), ["cat", "dog", "fish", "bird"]
    sets = [draw.sample(topics, draw.randint(1, 3)) for _ in range(400)]
    lines = [" ".join([*(f"__label__{x}" for x in chosen), *chosen, *draw.sample(FILLERS, 3)]) for chosen in sets]
    model = Classifier.train(path := write("\n".join(lines)), **QUICK)
    assert sorted(model.predict(["a dog and a fish here"])[0].labels) == ["dog", "fish"]
    assert model.evaluate(path)["micro_f1"] > 0.98


def test_sorted_files_rare_classes_and_label_spellings():
    data = sorted(reviews(400), key=lambda pair: pair[1]) + [("a refund please", "billing")] * 2 + [("good", " POS")]
    model = Classifier.train(data, **QUICK)
    assert model.labels == ["billing", "neg", "pos"]
    assert [result.label for result in model.predict(["a refund please", "fine", "stale"])] == ["billing", "pos", "neg"]


def test_the_end_of_a_long_document_counts():
    filler = " ".join(random.Random(0).choices(FILLERS, k=5000))
    model = Classifier.train([(f"{filler} {text}", label) for text, label in reviews(40)], hidden=16, steps=10)
    results = model.predict([f"{filler} {filler} good", f"{filler} {filler} awful"], explain=True)
    assert [result.label for result in results] == ["pos", "neg"]
    assert max(results[1].explanation, key=lambda evidence: evidence.weight).text == "awful"


def test_an_explanation_is_the_change_in_log_odds(toy_model):
    model = seqwise.load(toy_model("classify"))
    (whole,), (without,) = model.predict(["The soup was stale"], explain=True), model.predict(["The soup was"])
    odds = [np.log(r.probabilities["neg"] / r.probabilities["pos"]) for r in (whole, without)]
    assert vars(whole.explanation[-1]) == {
        "start": 13,
        "end": 18,
        "text": "stale",
        "weight": pytest.approx(odds[0] - odds[1], abs=0.05),
    }


def test_going_on_from_a_model_adds_labels(toy_model):
    more = reviews(200, 1) + [(f"refund {word} please", "billing") for word in FILLERS * 2]
    model = Classifier.train(more, from_model=toy_model("classify"), epochs=3)
    assert [result.label for result in model.predict(["refund please", "tasty", "难吃"])] == ["billing", "pos", "neg"]
    with pytest.raises(InputError, match="`hidden` is 8"):
        Classifier.train(more, from_model=toy_model("classify"), hidden=8)


def test_dna_from_positives_alone(write):
    def bound(count, draw):
        flanks = ["".join(draw.choices("ACGT", k=draw.randint(8, 20))) for _ in range(count + 1)]
        return [f"{flanks[n]}CCATATTAGG{flanks[n + 1]}" for n in range(count)]

    path = write("".join(f">s{n}\n{one}\n" for n, one in enumerate(bound(300, random.Random(0)))))
    model = Classifier.train(path, shuffled_negatives=True, both_strands=True, **QUICK)
    new = bound(20, random.Random(1))
    forward, backward = (
        model.predict(new),
        model.predict([s[::-1].translate(str.maketrans("ACGT", "ugca")) for s in new]),
    )
    assert [result.label for result in forward] == ["1"] * 20
    assert [r.confidence for r in backward] == pytest.approx([r.confidence for r in forward], abs=1e-4)
    assert model.predict([new[0].replace("CCATATTAGG", "CAGTCATTAG")])[0].label == "0"
    with pytest.raises(InputError, match="'e' is not a base"):
        model.predict(["hello"])


def test_series_from_a_long_table(write, cli, tmp_path):
    def steps(count, seed):
        noise = np.random.default_rng(seed).normal
        for n in range(count):
            for t in range(12 + n % 7):
                yield n, t, 1000 + (t if n % 2 else 15 - t) + noise(), "" if t == 3 else noise(), ["down", "up"][n % 2]

    model = tmp_path / "m.seqwise"
    assert not cli("train", "classify", write(table(steps(40, 0), ("id", "t", "x", "y", "label"))), "-o", model).status
    shuffled = write(table([(y, x, n) for n, _, x, y, _ in steps(4, 1)], ("Y", "X", "id")), "new.csv")
    rows = list(csv.reader(io.StringIO(cli("run", model, shuffled).out)))
    assert [row[:2] for row in rows] == [["id", "prediction"], ["0", "down"], ["1", "up"], ["2", "down"], ["3", "up"]]
    assert cli("run", model, "--text", "hello").status == 2


def test_a_table_comes_back_with_predictions(toy_model, write, cli, tmp_path):
    rows = [["7", "so tasty;\nreally", "x"], ["8", "", "y"], ["9", "难吃", "z"]]
    path, model = write(table(rows, ("id", "Text", "label"), delimiter=";"), "new.csv"), toy_model("classify")
    header, *found = csv.reader(io.StringIO(cli("run", model, path).out), delimiter=";")
    assert header == ["id", "Text", "label", "prediction", "confidence"]
    assert [row[:4] for row in found] == [[*row, label] for row, label in zip(rows, ["pos", "", "neg"], strict=True)]
    record = json.loads(cli("run", model, path, "--json").out.splitlines()[0])
    assert list(record) == ["id", "Text", "input_label", "label", "confidence", "probabilities"]
    assert not cli("run", model, path, "-o", tmp_path / "out.xlsx").status
    assert read_table(tmp_path / "out.xlsx", None, ["id"]).texts(3) == ["pos", "", "neg"]
    assert "also an input" in cli("run", model, path, "-o", path).err


def test_a_word_that_only_the_vectors_know_still_counts(tmp_path):
    random = np.random.default_rng(0)
    words = ["".join(letters) for letters in random.choice(list("bdgkaeiou"), (600, 8))]
    labels = ["pos", "neg"] * 300
    matrix = random.normal(0, 0.3, (600, 8)) + np.tile([[1], [-1]], (300, 1))
    WordVectors.from_arrays(words, matrix).save(tmp_path / "words.vec")
    examples = [(f"it was {word}", label) for word, label in zip(words, labels, strict=True)]
    model = Classifier.train(examples[:500], vectors=tmp_path / "words.vec", epochs=4, hidden=16)
    assert model.evaluate(examples[500:])["accuracy"] > 0.9
