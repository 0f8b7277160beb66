"""`--pretrained` and its student keep every promise that other models do."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest
import toys
from huggingface_hub import constants

import seqwise
from seqwise.core.results import to_json
from seqwise.io import hub
from seqwise.training import pretrained

TEXTS = {
    "Tagger": ["We met Jane Eyre today.", "", "In Oslo it rained . " * 150, "你好 \ud83d"],
    "Classifier": ["the soup was good", "", "the soup was really stale " * 150, "我们 难吃 \ud83d"],
}
BASE_INSTALL = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "onnx", "numba", "huggingface_hub"]))
from seqwise.cli.main import main
main()
"""

every_model = pytest.mark.parametrize("kind", ["teacher", "student"])
both_tasks = pytest.mark.parametrize("task", TEXTS)


def examples(task, count, seed):
    return (toys.names if task == "Tagger" else toys.reviews)(count, seed)


def unlabelled_file(task):
    """For a tagger, columns whose tags must be ignored."""
    if task == "Classifier":
        return "\n".join(text for text, _ in toys.reviews(400, 1))
    sentences = [[*words, str(number)] for number, (words, _) in enumerate(toys.names(400, 1))]
    return toys.conll([(words, ["B-PER"] * len(words)) for words in sentences])


@pytest.fixture(scope="module")
def trained(text_encoder, tmp_path_factory):
    """Gives the path of a task's teacher or student, and the options that made it."""
    folder = tmp_path_factory.mktemp("pretrained")

    def train(task, kind):
        options = {"encoder": text_encoder, "steps": 150}
        if kind == "student":
            options["hidden"] = 128 if task == "Tagger" else 64  # as the teacher's, so that one graph serves both
            options["unlabelled"] = folder / f"{task}.txt"
            options["unlabelled"].write_text(unlabelled_file(task), "utf-8")
        path = folder / f"{task}-{kind}.seqwise"
        if not path.exists():
            getattr(seqwise, task).train(examples(task, 150, 0), dev=examples(task, 40, 5), output=path, **options)
        return path, options

    return train


def numbers_in(results):
    found = []
    json.loads(to_json(results), parse_float=lambda text: found.append(float(text)))
    return found


@every_model
def test_the_encoder_brings_words_that_training_never_saw(kind, trained):
    model = seqwise.load(trained("Classifier", kind)[0])
    superb, vile = model.predict(["the soup was superb", "the soup was vile"], explain=True)
    assert (superb.label, vile.label) == ("pos", "neg")
    assert max(vile.explanation, key=lambda part: part.weight).text == "vile"


@every_model
def test_an_explanation_is_the_fall_in_log_odds_without_the_word(kind, trained):
    model = seqwise.load(trained("Classifier", kind)[0])
    whole, without = model.predict(["the soup today", "the soup"], explain=True)
    chances = np.array([result.probabilities[whole.label] for result in (whole, without)])
    log_odds = np.log(chances / (1 - chances))
    assert whole.explanation[2].weight == pytest.approx(log_odds[0] - log_odds[1], abs=0.003)


@every_model
def test_entities_of_a_long_text_keep_their_offsets(kind, trained):
    text = "We met Jane Eyre today.  " + "In Oslo it rained . " * 150
    (result,) = seqwise.load(trained("Tagger", kind)[0]).predict([text])
    assert [text[entity.start : entity.end] for entity in result.entities] == ["Jane Eyre"] + ["Oslo"] * 150


@both_tasks
@every_model
def test_any_batch_gives_the_same_in_the_base_install(task, kind, trained):
    path, _ = trained(task, kind)
    model = seqwise.load(path)
    alone = [model.predict([text])[0] for text in TEXTS[task]]
    assert numbers_in(model.predict(TEXTS[task] * 5)) == pytest.approx(numbers_in(alone * 5), abs=1e-4)
    command = [sys.executable, "-c", BASE_INSTALL, "run", path, "--text", TEXTS[task][0], "--json"]
    assert json.loads(subprocess.check_output(command)) == json.loads(to_json(alone[0]))


@both_tasks
@every_model
def test_from_and_export_keep_the_embedder(task, kind, trained, tmp_path):
    path, options = trained(task, kind)
    assert str(options["encoder"].parent).encode() not in path.read_bytes()
    child = getattr(seqwise, task).train(examples(task, 30, 2), from_model=path, steps=5)
    assert child.info()["student"] == (kind == "student")
    assert child.evaluate(examples(task, 100, 3))["f1" if task == "Tagger" else "accuracy"] > 0.9
    names = {written.name for written in seqwise.export(child, tmp_path)}
    assert "tokenizer.json" in names
    assert ("encoder.onnx" in names) == (kind == "teacher")


@both_tasks
@every_model
def test_a_resumed_run_ends_as_an_unbroken_one(task, kind, trained, tmp_path):
    path, options = trained(task, kind)
    options = options | {"dev": examples(task, 40, 5), "output": tmp_path / "model"}

    def interrupt(progress):
        if progress.step == 60:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        getattr(seqwise, task).train(examples(task, 150, 0), progress=interrupt, **options)
    resumed = getattr(seqwise, task).train(examples(task, 150, 0), resume=True, **options).bundle.weights
    assert all(np.array_equal(resumed[name], array) for name, array in seqwise.load(path).bundle.weights.items())


def test_a_teacher_from_an_earlier_run_teaches_a_student_of_another_size(trained):
    teacher, _ = trained("Classifier", "teacher")
    options = {"unlabelled": trained("Classifier", "student")[1]["unlabelled"], "layers": 2, "steps": 100}
    student = seqwise.Classifier.train(toys.reviews(150), from_model=teacher, **options)
    assert (student.info()["student"], student.info()["settings"]["layers"]) == (True, 2)
    assert student.predict(["vile soup"])[0].label == "neg"


def test_a_cased_encoder_still_reads_text_in_any_case(tmp_path):
    encoder = toys.tiny_text_encoder(tmp_path, cased=True)
    classifier = seqwise.Classifier.train(toys.reviews(40), encoder=encoder, steps=5)
    upper, lower = classifier.predict(["THE SOUP WAS HERE", "the soup was here"])
    assert upper.probabilities == lower.probabilities

    model = seqwise.Tagger.train(toys.names(150), encoder=encoder, steps=150)
    for result in model.predict(["we met jane eyre today .", "WE MET JANE EYRE TODAY ."]):
        assert [entity.text.lower() for entity in result.entities] == ["jane eyre"]


def test_several_labels(text_encoder):
    data = [(f"{text} {extra}", [label, *extra.split()]) for text, label in toys.reviews(60) for extra in ("", "oslo")]
    model = seqwise.Classifier.train(data, encoder=text_encoder, steps=100)
    assert [set(result.labels) for result in model.predict(["soup vile oslo", "good soup"])] == [
        {"neg", "oslo"},
        {"pos"},
    ]


def test_both_scores_are_printed_and_no_dev_text_is_read_as_unlabelled(text_encoder, cli, write, tmp_path):
    rows = toys.reviews(150)
    unlabelled = write(
        "\n".join(
            [*(text.upper() for text, _ in rows), "", *(f"the soup was really {number}" for number in range(200))]
        ),
        "more.txt",
    )
    flags = "--encoder", text_encoder, "--unlabelled", unlabelled, "--steps", 5
    result = cli("train", "classify", write(toys.table(rows)), "-o", tmp_path / "model", *flags)
    assert "learns from 200 of the 200 unlabelled texts" in result.err
    assert [line.partition(":")[0] for line in result.out.splitlines()] == ["teacher on dev", "dev"]


def test_without_the_flag_it_is_only_suggested(cli, write, tmp_path, monkeypatch):
    monkeypatch.delattr(hub, "fetch")
    data = write(toys.table(toys.reviews(40)))
    result = cli("train", "classify", data, "-o", tmp_path / "model", "--steps", 2)
    assert (result.status, result.err.count("--pretrained")) == (0, 1)
    result = cli("train", "classify", data, "-o", tmp_path / "model", "--unlabelled", data)
    assert (result.status, "Add --pretrained" in result.err) == (2, True)


def test_without_a_network_it_says_how_to_give_a_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(seqwise.InputError, match=r"hf download \S+ --local-dir FOLDER"):
        seqwise.Tagger.train(toys.names(20), pretrained=True)


def test_what_cannot_work_is_refused(text_encoder, toy_model, trained, write, tmp_path, monkeypatch):
    greek = [("καλή σούπα", "pos"), ("κακό ψωμί", "neg")] * 3
    for data, options, message in (
        (greek, {"encoder": text_encoder}, "cannot read 100% of the text"),
        (greek, {"from_model": trained("Classifier", "teacher")[0]}, "cannot read 100% of the text"),
        (greek, {"pretrained": True, "unlabelled": write("one\ntwo")}, "too few to teach"),
        (greek, {"encoder": tmp_path}, "there is no config.json"),
        (greek, {"encoder": tmp_path / "absent"}, "no such folder"),
        (greek, {"encoder": toys.tiny_encoder(tmp_path)}, "this is a `resnet` model"),
        (greek, {"pretrained": True, "from_model": toy_model("classify")}, "keeps the model's architecture"),
        ([("ACGT" * 9, "a"), ("TTGA" * 9, "b")] * 3, {"pretrained": True}, "these are `dna`"),
    ):
        with pytest.raises(seqwise.InputError, match=message):
            seqwise.Classifier.train(data, **options)
    monkeypatch.setattr(pretrained, "MOST_TOKENS", 10)
    with pytest.raises(seqwise.InputError, match="the limit with a pretrained encoder is 10"):
        seqwise.Classifier.train(greek, encoder=text_encoder)


def test_a_real_encoder_knows_what_words_mean():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        hub.fetch(name, "config.json", remedy="")
    except seqwise.InputError:
        pytest.skip("The hub cannot be reached.")
    foods = [(f"I had some {word}", "food") for word in ("soup", "bread", "rice", "cheese", "apples")]
    sports = [(f"I had some {word}", "sport") for word in ("tennis", "football", "golf", "hockey", "rugby")]
    model = seqwise.Classifier.train(foods + sports, encoder=name)
    results = model.predict(["noodles", "basketball", "a pizza", "cricket match"])
    assert [result.label for result in results] == ["food", "sport", "food", "sport"]
