import json
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
import soundfile
from toys import WAKE_WORD, spaced

import seqwise
from seqwise.exporting import folder

SAVED = sorted((Path(__file__).parents[1] / "saved").glob("*.seqwise"))
ALONE = "import runpy, sys; sys.modules.update(seqwise=None, torch=None, onnx=None); runpy.run_path(sys.argv.pop(1))"


def example(model, tmp_path, *arguments):
    seqwise.export(model, tmp_path / "out")
    command = [sys.executable, "-c", ALONE, tmp_path / "out/example.py", *arguments]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_every_kind_of_model_exports_valid_graphs_that_replay(path, tmp_path, cli, capsys):
    assert cli("export", path, "-o", tmp_path).status == 0
    graphs = json.loads((tmp_path / "model.json").read_bytes())["graphs"]
    assert graphs.keys() == (seqwise.load(path).bundle.graphs.keys() or {"look_up"})
    for graph in graphs.values():
        onnx.checker.check_model(tmp_path / graph["file"])
    replay = (Path(folder.__file__).parent / "examples/replay.py").read_text("utf-8")
    exec(replay, {"__file__": tmp_path / "example.py"})
    assert capsys.readouterr().out.count("as expected") == sum(len(graph["outputs"]) for graph in graphs.values())


@pytest.mark.parametrize("case", [str, str.lower, str.title])
def test_the_exported_tagger_gives_the_same_tags_at_any_length(case, toy_model, tmp_path):
    model, text = seqwise.load(toy_model("tag")), case("Long John Silver and Zoë left New York 2 在 北 京 . " * 20)
    found = [line.split("\t")[1] for line in example(model, tmp_path, *text.split()).splitlines()]
    assert [tag.replace("S-", "B-").replace("E-", "I-") for tag in found] == model.predict([text], tokenized=True)[
        0
    ].tags


def test_the_exported_classifier_gives_the_same_probabilities(toy_model, tmp_path):
    model, text = seqwise.load(toy_model("classify")), "The soup was odd but really fine , not awful 好 吃"
    model.bundle.preprocessor["blend"] = [0.1, 0.3, 1, 0, 0]  # Both paths count, and neither is sure.
    expected = seqwise.Classifier(model.bundle).predict([text])[0].probabilities
    assert json.loads(example(model, tmp_path, *text.split())) == pytest.approx(expected, abs=1e-4)


def test_the_exported_writers_write_the_same(toy_model, tmp_path):
    lm, translator = seqwise.load(toy_model("lm")), seqwise.load(toy_model("translate"))
    assert [" ".join(json.loads(example(lm, tmp_path)))] == lm.sample(temperature=0)
    tokens = json.loads(example(translator, tmp_path, "1203"))
    assert "".join(tokens).replace("▁", " ").strip() == translator.predict(["1203"], beam=1)[0].text
    assert not (tmp_path / "out/read.onnx").exists()


def test_the_exported_wake_word_fires_at_the_same_times(toy_model, tmp_path):
    model, sound = seqwise.load(toy_model("wake")), tmp_path / "sound.wav"
    soundfile.write(sound, spaced(WAKE_WORD, "cba", WAKE_WORD), 16_000)
    times = [detection.time for detection in model.predict([sound])[0].detections]
    assert list(map(float, example(model, tmp_path, sound).split())) == times != []


def test_other_files_are_never_replaced(cli, toy_model, write, tmp_path):
    mine = write("mine", "example.py")
    assert cli("export", toy_model("tag"), "-o", tmp_path).status == 2
    assert mine.read_text() == "mine"
