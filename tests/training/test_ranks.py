"""Two processes on loopback, as `torchrun` starts them."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from toys import TOYS, prepared

import seqwise
from seqwise.core.clock import Clock
from seqwise.core.settings import NetworkSettings
from seqwise.nn.embedders.tokens import TokenEmbedder
from seqwise.nn.layers import Dense
from seqwise.nn.recurrent.layer import Recurrent
from seqwise.tasks import TASKS
from seqwise.training.gradient import TrainingModule, gradient_trainer
from seqwise.training.optimizer import OptimizerConfig
from seqwise.training.trainer import TrainingPlan

BATCHES = [[[1, 2, 3], [3, 3, 4]], [[3, 5, 1], [6, 6, 6], [0, 1, 2]]]


class Tiny(TrainingModule):
    optimizer_config = OptimizerConfig(muon=True)

    def __init__(self, batches):
        self.network = nn.ModuleList([TokenEmbedder(9, 16), Recurrent("lstm", 16, 16), Dense(16, 1)])
        self.all = batches
        self.plan = TrainingPlan("items", len(batches), 1, 1, "")

    def batches(self, random):
        return self.all

    def loss(self, batch, device):
        table, recurrent, output = self.network
        with torch.autocast("cpu", enabled=False):
            y, _ = recurrent(table(torch.tensor(batch)))
            return (output(y.flatten(0, 1)) - 1).square().sum(), len(batch)

    def bundle(self, weights): ...


def gradients(batches):
    """And the weights after a step."""
    with gradient_trainer(lambda: Tiny(batches), NetworkSettings(device="cpu", learning_rate=0.1), Clock()) as trainer:
        trainer._backpropagate(0)
        found = np.concatenate([weight.grad.to_dense().ravel() for weight in trainer.network.parameters()])
        trainer.network.zero_grad()
        trainer.step(0, 0)
        return np.stack([found, np.concatenate([weight.detach().ravel() for weight in trainer.network.parameters()])])


def each_rank(folder):
    """What the ranks of the first test do, in one start."""
    rank = os.environ["RANK"]
    toys = {}
    for name in TOYS:
        (folder / f"{name}-{rank}").mkdir()
        toys[name] = prepared(name, folder / f"{name}-{rank}")
    torch.distributed.init_process_group("gloo")
    np.save(folder / f"gradients-{rank}.npy", gradients(BATCHES))
    for task in TASKS:
        data, options = toys[task.name]
        options |= {"epochs": None, "steps": 30, "device": "cpu"} | ({"method": "nplm"} if task.name == "embed" else {})
        task.model_class().train(data, output=data.with_name("model.seqwise"), **options)


def test_gradients_equal_the_joined_batchs_and_every_task_learns(tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-port", str(free_port())]
    subprocess.run(
        [*launch, __file__, tmp_path], check=True, env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    )
    for rank in (0, 1):
        found = np.load(tmp_path / f"gradients-{rank}.npy")
        joined, weights = gradients([BATCHES[0] + BATCHES[1]])
        np.testing.assert_allclose(found[0], joined, atol=1e-5)
        np.testing.assert_allclose(found[1], weights, atol=3e-3)  # Muon rounds to bfloat16.
    for name in TOYS:
        assert not list((tmp_path / f"{name}-1").glob("model*"))
        curve = seqwise.load(tmp_path / f"{name}-0/model.seqwise").bundle.history["curve"]
        assert curve[-1]["loss"] < curve[0]["loss"], name


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def start_ranks(*arguments):
    shared = os.environ | {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(free_port()),
        "WORLD_SIZE": "2",
        "OMP_NUM_THREADS": "1",
    }
    command = [sys.executable, "-m", "seqwise", "train", *map(str, arguments), "--device", "cpu"]
    return [subprocess.Popen(command, env=shared | {"RANK": rank}, stderr=subprocess.PIPE, text=True) for rank in "01"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_after_a_rank_is_killed_resume_finishes(tmp_path):
    data = prepared("tag", tmp_path)[0]
    model = tmp_path / "m.seqwise"
    arguments = "tag", data, "-o", model, "--steps", 500, "--hidden", 32
    main_rank, other_rank = start_ranks(*arguments)
    while not model.with_name("m.seqwise.checkpoint").exists():
        assert main_rank.poll() is None, main_rank.stderr.read()
        time.sleep(0.02)
    other_rank.send_signal(signal.SIGKILL)
    assert "Another rank has stopped" in main_rank.communicate()[1]
    assert other_rank.communicate()[1] == ""
    ranks = start_ranks(*arguments, "--resume")
    assert ["Resuming" in rank.communicate()[1] for rank in ranks] == [True, False]
    assert [rank.returncode for rank in ranks] == [0, 0]
    assert seqwise.load(model).bundle.history["steps"] == 500
    assert seqwise.load(model).evaluate(data)["f1"] > 0.95


if __name__ == "__main__":
    each_rank(Path(sys.argv[1]))
