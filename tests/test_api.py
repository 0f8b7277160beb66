"""The Python API: its types, its errors, and models in other processes."""

import ast
import copy
import dataclasses
import inspect
import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

import seqwise
from seqwise.flags import with_keywords
from seqwise.tasks import TASKS

SAVED = Path(__file__).parent / "saved"
every_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)

TYPED_MODEL = """
assert_type(seqwise.{model}.train("a", dev="b", minutes=2), seqwise.{model})
seqwise.{model}.train("a", minuts=2)  # wrong
seqwise.{model}.train("a", minutes="2")  # wrong
seqwise.load("p", seqwise.{model}).evaluate("a", encoding="utf-8")
seqwise.load("p", seqwise.{model}).evaluate("a", encodin="utf-8")  # wrong
"""
TYPED_PROGRAM = """
from typing import assert_type
import seqwise
seqwise.load("p").predict(["a"], tokenized=True)[0].entities
seqwise.load("p").sample(2)
tagger: seqwise.Tagger = seqwise.load("p")
seqwise.Tagger.train("a", vectors="glove.txt")
seqwise.WakeWord.train(phrase="hello", background="noise", voice="none")
seqwise.report(tagger, "a", "a.html", force=True, tag_column="ner")
seqwise.report(tagger, "a", "a.html", beam=2)  # wrong
assert_type(seqwise.LanguageModel.load("p").sample(2, prefix="a", top_k=3), list[str])
seqwise.Composer.load("p").stream(topk=3)  # wrong
seqwise.Taggr  # wrong
"""
IN_OTHER_PROCESSES = """
import json, multiprocessing, os, pathlib, signal, sys
import joblib, seqwise

def predict(model, inputs):
    return model.predict(inputs)

def train():
    seqwise.Tagger.train([(["Ada", "left"], ["B-PER", "O"]), (["We", "left"], ["O", "O"])], steps=2, threads=2)

if __name__ == "__main__":
    train()
    paths = sorted(pathlib.Path().glob("*-format-1.seqwise"))
    jobs = [(seqwise.load(p, threads=2), json.loads(p.with_suffix(".json").read_bytes())["inputs"][:1]) for p in paths]
    expected = [predict(*job) for job in jobs]
    if hasattr(os, "fork") and sys.platform != "darwin":
        if os.fork() == 0:
            signal.alarm(60)
            sys.exit([predict(*job) for job in jobs] != expected)  # An ordinary exit, which frees the sessions.
        assert os.wait()[1] == 0
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.starmap_async(predict, jobs).get(60) == expected
            refused = pool.apply_async(train)
            refused.wait(60)
            assert refused.ready() and not refused.successful()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.starmap_async(predict, jobs).get(60) == expected
    assert joblib.Parallel(2, timeout=60)(joblib.delayed(predict)(*job) for job in jobs) == expected
"""


def test_type_checkers_and_python_see_the_same_names():
    nodes = ast.walk(ast.parse(Path(seqwise.__file__).read_text("utf-8")))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    modules = {alias.name: node.module for node in imports for alias in node.names}
    assert dir(seqwise) == sorted([*seqwise._MODULES, "InputError", "TrainingError"])
    for name in set(dir(seqwise)) - {"report"}:
        assert getattr(seqwise, name).__module__ == modules[name]


def test_mypy_rejects_just_the_wrong_lines(request):
    program = TYPED_PROGRAM + "".join(TYPED_MODEL.format(model=task.model) for task in TASKS)
    options = ["--follow-imports=silent", "--config-file=", f"--cache-dir={request.config.cache.mkdir('mypy')}"]
    # Without other packages the run takes seconds.
    options += ["--no-site-packages", "--ignore-missing-imports"]
    source = Path(seqwise.__file__).parents[1]
    command = [sys.executable, "-m", "mypy", *options, "-c", program]
    out = subprocess.run(command, cwd=source, capture_output=True, text=True, timeout=300).stdout
    wrong = {number for number, line in enumerate(program.split("\n"), 1) if line.endswith("# wrong")}
    assert set(map(int, re.findall(r"<string>:(\d+): error", out))) == wrong, out


@every_task
def test_keywords_are_shown_and_suggested(task):
    model_class = task.model_class()
    keywords = inspect.signature(model_class.train).parameters
    assert {field.name for field in dataclasses.fields(model_class.settings_class)} < set(keywords)
    assert "encoding" in inspect.signature(model_class.evaluate).parameters
    with pytest.raises(TypeError, match="Did you mean 'minutes'"):
        model_class.train("a", minuts=2)
    with pytest.raises(TypeError, match="Did you mean 'encoding'"):
        seqwise.load(SAVED / f"{task.name}-format-1.seqwise", model_class).evaluate("a", encodin="utf-8")


def test_python_is_told_keywords_and_the_command_line_flags(cli, write):
    with pytest.raises(seqwise.InputError, match="`learning_rate` is 7"):
        seqwise.Tagger.train("a", learning_rate=7)
    assert "--learning-rate is 7" in cli("train", "tag", "a", "-o", "m", "--learning-rate", 7).err
    path = write("mine", "a --force b.txt")
    with pytest.raises(seqwise.InputError, match=r"a --force b\.txt: .*`force=True`"):
        seqwise.load(SAVED / "tag-format-1.seqwise").save(path)
    with pytest.raises(seqwise.InputError, match="`top_k` is 0"):
        seqwise.load(SAVED / "lm-format-1.seqwise").sample(top_k=0)


@pytest.mark.parametrize("text", ["my --seed.txt: No such file.", "in/--seed is a folder", "near '--threads is 0' in"])
def test_a_users_text_is_kept(text):
    assert with_keywords(text) == text


def test_notes_name_keywords(write, caplog):
    path = write("我们今天在这里吃饭,汤真的很好吃。\n" * 20, "a --encoding b.txt", "gb18030")
    list(seqwise.load(SAVED / "tag-format-1.seqwise").read_inputs(path).items)
    assert re.search(r"a --encoding b\.txt: .* give `encoding`", caplog.text)


@every_task
def test_models_and_results_can_be_copied(task, monkeypatch):
    monkeypatch.chdir(SAVED)
    model = seqwise.load(f"{task.name}-format-1.seqwise")
    inputs = json.loads(Path(f"{task.name}-format-1.json").read_bytes())["inputs"]
    for duplicate in (copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))):
        assert duplicate(model.predict(inputs)) == duplicate(model).predict(inputs) == model.predict(inputs)


def test_models_predict_in_other_processes(write):
    subprocess.run([sys.executable, write(IN_OTHER_PROCESSES, "program.py")], cwd=SAVED, check=True, timeout=300)


def test_prediction_does_not_import_the_training_loop():
    program = "import seqwise, sys; seqwise.load('tag-format-1.seqwise').predict(['a']); print(*sys.modules)"
    assert "seqwise.training.loop" not in subprocess.check_output([sys.executable, "-c", program], cwd=SAVED, text=True)
