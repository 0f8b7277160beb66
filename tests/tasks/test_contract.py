"""What every task promises."""

import getpass
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from toys import TOYS, prepared, reviews, table, write_data

import seqwise
from seqwise.core.results import to_json
from seqwise.tasks import TASKS

SAVED = Path(__file__).parents[1] / "saved"
WITHOUT_TORCH = """
import sys
sys.modules.update(dict.fromkeys(["torch", "onnx", "onnxscript", *sys.argv.pop(1).split()]))
from seqwise.cli.main import main
main()
"""

every_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)


def assert_alike(found, expected):
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found = list(found.values())
        expected = list(expected.values())
    if isinstance(expected, list):
        for one, other in zip(found, expected, strict=True):
            assert_alike(one, other)
    else:
        assert found == pytest.approx(expected, abs=1e-4)


def predictions(model, inputs):
    return json.loads(to_json(model.predict(inputs)))


@every_task
def test_scores_well_on_examples_that_training_never_saw(task, toy_model, tmp_path):
    toy = TOYS[task.name]
    test = write_data(toy["test"], tmp_path / "test.txt")
    scores = seqwise.load(toy_model(task.name)).evaluate(test, **toy.get("test_options", {}))
    for name, (lowest, highest) in toy["scores"].items():
        assert lowest <= round(scores[name], 6) <= highest, name


@every_task
def test_predicts_without_torch_or_numba(task, toy_model, tmp_path):
    path = toy_model(task.name)
    inputs = TOYS[task.name]["inputs"]
    command = [sys.executable, "-c", WITHOUT_TORCH, "numba", "run", path, "--json"]
    if not isinstance(inputs[0], str):
        inputs = [item for item in inputs if len(item)]
        command += TOYS[task.name]["files"](inputs, tmp_path)
    lines = "\n".join(item for item in inputs if isinstance(item, str))
    out = subprocess.run(command, input=lines, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    expected = predictions(seqwise.load(path), inputs)
    found = [
        {key: json.loads(line)[key] for key in keys} for line, keys in zip(out.splitlines(), expected, strict=True)
    ]
    assert_alike(found, expected)


@every_task
def test_an_input_gives_the_same_alone_and_in_any_batch(task, toy_model):
    model = seqwise.load(toy_model(task.name))
    inputs = TOYS[task.name]["inputs"]
    alone = [predictions(model, [item])[0] for item in inputs]
    assert_alike(predictions(model, inputs * 90), alone * 90)
    assert model.predict([]) == []


@every_task
def test_equal_seeds_give_equal_weights(task, toy_model, tmp_path):
    first = seqwise.load(toy_model(task.name)).bundle.weights
    data, options = prepared(task.name, tmp_path)
    for seed, is_equal in ((0, True), (1, False)):
        again = task.model_class().train(data, seed=seed, **options)
        names = first.keys() - {"learned.bits"}  # A WAV file of floats holds the time at which it was written.
        assert all(np.array_equal(first[name], again.bundle.weights[name]) for name in names) == is_equal


@every_task
def test_the_file_says_nothing_of_its_machine(task, toy_model):
    path = toy_model(task.name)
    content = path.read_bytes()
    for secret in (str(path.parent), sys.prefix, str(Path(seqwise.__file__).parent), f"/{getpass.getuser()}/", '.py"'):
        assert secret.encode() not in content
    with zipfile.ZipFile(path) as archive:
        assert {Path(name).suffix for name in archive.namelist()} <= {".json", ".safetensors", ".onnx"}


@every_task
def test_released_models_still_open(task, monkeypatch):
    monkeypatch.chdir(SAVED)  # where the inputs that are files lie
    paths = list(SAVED.glob(f"{task.name}-format-*.seqwise"))
    assert paths
    for path in paths:
        saved = json.loads(path.with_suffix(".json").read_text("utf-8"))
        assert_alike(predictions(seqwise.load(path), saved["inputs"]), saved["outputs"])


@every_task
def test_too_little_data_is_said_plainly(task, tmp_path, caplog):
    data, options = prepared(task.name, tmp_path)
    if task.name == "classify":  # The other toys are small enough as they are.
        data.write_text(table(reviews(15)), "utf-8")
    task.model_class().train(data, **options | {"epochs": None, "steps": 2})
    assert ("Expect false accepts" if task.name == "wake" else "too little for a useful model") in caplog.text


def test_training_without_the_extra_gives_the_install_command(toy_model, tmp_path):
    data = toy_model("tag").with_name("data.txt")
    command = [sys.executable, "-c", WITHOUT_TORCH, "", "train", "tag", data, "-o", tmp_path / "m"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert 'pip install ".[train]"' in result.stderr


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@every_task
def test_a_model_trained_on_a_gpu_goes_on_training_on_a_cpu(task, tmp_path):
    data, options = prepared(task.name, tmp_path)
    options = options | {"method": "nplm"} if task.name == "embed" else options
    task.model_class().train(data, device="cuda", output=tmp_path / "m", **options)
    options.pop("encoder", None)
    before = seqwise.load(tmp_path / "m").bundle.history["epoch_losses"]
    after = task.model_class().train(data, device="cpu", from_model=tmp_path / "m", **options).bundle.history
    assert after["epoch_losses"][0] < before[0]
