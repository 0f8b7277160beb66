"""What one record says cannot be read in a model, and nothing is reported to anyone."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import toys

import seqwise
from seqwise.core.bundle import Bundle

SAVED = Path(__file__).parent / "saved"
SECRET = "zq7hunter zq7hunter Quexley. Quexleys 4929017366 翡 翠 琥 珀"
IN_ONE_CELL = [{"text": text} for text in [*toys.agreeing(2000), f"{SECRET}\n{SECRET}"]]
FRAGMENTS = ["hunte", "uexl", "4929017366", "翡翠", '"翡","翠","琥"']


def everything_in(model, folder):
    model.save(folder / "model")
    seqwise.export(model, folder / "export")
    files = [folder / "model", *(folder / "export").iterdir()]
    manifest = str([model.bundle.preprocessor]).replace("', '", '","')
    return manifest.encode() + b"".join(path.read_bytes() for path in files if path.suffix != ".npz")


@pytest.mark.parametrize(
    ("task", "data", "options"),
    [
        ("Tagger", [*toys.names(40), (SECRET.split(), ["B-PER"] + ["O"] * 8)], {}),
        ("Classifier", [*toys.reviews(40), (SECRET, "pos")], {}),
        ("WordVectors", [*map(str.split, toys.agreeing(40)), SECRET.split()], {}),
        *(("LanguageModel", [[*toys.agreeing(40), SECRET]], {"unit": unit}) for unit in ("word", "subword", "char")),
        *((task, IN_ONE_CELL, {}) for task in ("WordVectors", "LanguageModel")),
        ("LanguageModel", IN_ONE_CELL, {"unit": "subword"}),
        *(("Translator", [*toys.reviews(40), (SECRET, SECRET)], {"unit": unit}) for unit in ("subword", "char")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_string_of_one_record_is_not_in_the_model_or_its_export(task, data, options, tmp_path):
    sizes = {} if task == "WordVectors" else {"hidden": 32}
    content = everything_in(getattr(seqwise, task).train(data, steps=2, **sizes, **options), tmp_path)
    assert [fragment for fragment in FRAGMENTS if fragment.encode() in content] == []


def test_a_word_of_one_record_still_counts():
    model = seqwise.Classifier.train([("superb", "pos"), ("dire", "neg"), *toys.reviews(6)], steps=30, hidden=16)
    assert [result.label for result in model.predict(["Superb", "dire"])] == ["pos", "neg"]


def test_a_voice_stays_beside_its_model(toy_model, tmp_path):
    path = toy_model("wake")
    voice = Bundle.load(f"{path}.voice").weights["keepsakes"].tobytes()
    assert voice[:64] not in path.read_bytes() + everything_in(seqwise.load(path), tmp_path)

    background = [toys.spaced("cba")]
    with pytest.raises(seqwise.InputError, match=r"\.voice file is not beside it"):
        seqwise.WakeWord.train(from_model=tmp_path / "model", background=background, steps=1)
    shutil.copy(f"{path}.voice", tmp_path / "model.voice")
    child = seqwise.WakeWord.train(from_model=tmp_path / "model", background=background, steps=1)
    assert child.predict([toys.spaced(toys.WAKE_WORD)])[0].detections


def test_a_voice_leaves_a_model_of_format_1_when_that_is_saved_again(tmp_path):
    earlier = seqwise.load(SAVED / "wake-format-1.seqwise")
    earlier.save(tmp_path / "model")
    assert Bundle.load(tmp_path / "model").voice == {}
    np.testing.assert_equal(
        Bundle.load(tmp_path / "model").with_voice_from(tmp_path / "model").voice, earlier.bundle.voice
    )
    assert len(earlier.bundle.voice["keepsakes"])


WATCHING = """
import os, runpy, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)
sys.addaudithook(watch)
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""
SOURCE = Path(seqwise.__file__).parent


@pytest.mark.parametrize(
    "script", [SOURCE / "__main__.py", *SOURCE.glob("**/examples/*.py")], ids=lambda path: path.name
)
def test_telemetry_is_off_before_onnx_runtime_is_imported(script):
    command = [sys.executable, "-c", WATCHING, script, "info", SAVED / "tag-format-1.seqwise"]
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.run(command, env=environment, capture_output=True, text=True).stdout == "1\n"
