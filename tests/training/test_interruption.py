"""Real processes, stopped in the ways that real ones are."""

import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from toys import conll, names

import seqwise

OPTIONS = ["--steps", "600", "--hidden", "32"]


@pytest.fixture(scope="module")
def uninterrupted():
    return seqwise.Tagger.train(names(120), dev=names(40, seed=1), steps=600, hidden=32).bundle


@pytest.fixture
def arguments(write):
    data, dev = write(conll(names(120))), write(conll(names(40, seed=1)), "dev.txt")
    return ["train", "tag", data, "--dev", dev, "-o", write("earlier", "model.seqwise"), "--force"]


def start(arguments, tmp_path):
    """A run that has written its first checkpoint."""
    process = subprocess.Popen(
        [sys.executable, "-m", "seqwise", *arguments, *OPTIONS],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / "model.seqwise.checkpoint").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    return process


@pytest.mark.parametrize("stop", ["ctrl-c", "term", "kill", "full disk"])
def test_resuming_ends_where_an_uninterrupted_run_does(stop, arguments, tmp_path, uninterrupted, cli):
    process = start(arguments, tmp_path)
    if stop != "full disk":
        process.send_signal({"ctrl-c": signal.SIGINT, "term": signal.SIGTERM, "kill": signal.SIGKILL}[stop])
    elif hasattr(resource, "prlimit"):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1000, 1000))
    else:
        process.kill()
        pytest.skip("needs Linux")
    message = process.communicate()[1].splitlines()[-1]
    assert process.returncode == {"ctrl-c": 130, "term": 143, "kill": -9, "full disk": 1}[stop]
    assert stop == "kill" or "--resume" in message
    assert stop != "ctrl-c" or "model.best-so-far.seqwise" in message
    assert (tmp_path / "model.seqwise").read_text() == "earlier"
    assert seqwise.load(tmp_path / "model.best-so-far.seqwise").predict(["Emma"])[0].tokens == ["Emma"]

    assert "Resuming at step" in cli(*arguments, "--resume").err
    resumed = seqwise.load(tmp_path / "model.seqwise").bundle
    np.testing.assert_equal(resumed.weights, uninterrupted.weights)
    assert [point["loss"] for point in resumed.history["curve"]] == [p["loss"] for p in uninterrupted.history["curve"]]
    assert {path.name for path in tmp_path.iterdir()} == {"data.txt", "dev.txt", "model.seqwise"}


def test_a_second_run_to_the_same_output_is_refused(arguments, tmp_path, cli):
    process = start(arguments, tmp_path)
    process.send_signal(signal.SIGSTOP)
    second = cli(*arguments, "--steps", 1)
    process.send_signal(signal.SIGCONT)
    process.communicate()
    assert (second.status, process.returncode) == (2, 0)
    assert "another run is training" in second.err
    assert seqwise.load(tmp_path / "model.seqwise").info()["steps"] == 600


def test_resume_refuses_other_data_or_settings(arguments, tmp_path, cli, write):
    assert "no checkpoint" in cli(*arguments, "--resume").err
    process = start(arguments, tmp_path)
    process.kill()
    process.communicate()
    assert "--hidden is 8, but the checkpoint has 32" in cli(*arguments, "--resume", "--hidden", 8).err
    write(conll(names(120)).replace("B-LOC", "B-PER", 1))
    assert "the data has changed" in cli(*arguments, "--resume").err
