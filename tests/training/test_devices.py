"""No GPU is needed: PyTorch is told of GPUs that fail as real ones do."""

from types import SimpleNamespace
from unittest import mock

import platformdirs
import pytest
import torch
from toys import prepared

from seqwise import InputError, Tagger
from seqwise.training import gradient

TOO_OLD = "The NVIDIA driver on your system is too old (found version 11040). Please update your GPU driver."


@pytest.fixture
def cuda_start(monkeypatch):
    """Two GPUs are counted, but CUDA does not start."""
    start = mock.Mock(side_effect=RuntimeError(TOO_OLD))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    for module in (torch.cuda, torch.cuda.random):
        monkeypatch.setattr(module, "_lazy_init", start)
    return start


def train(folder, device):
    data, _ = prepared("tag", folder)
    return Tagger.train(data, steps=2, device=device)


def test_training_on_the_cpu_touches_no_gpu(cuda_start, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda _: cuda_start())
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda _: tmp_path)  # So that the exporter runs too.
    train(tmp_path, "cpu")
    cuda_start.assert_not_called()


def test_by_default_the_cpu_stands_in_for_a_gpu_that_fails(cuda_start, tmp_path):
    assert train(tmp_path, "auto").predict(["Ada left"])
    cuda_start.assert_called_once()


@pytest.mark.parametrize("name", ["cuda", "cuda:1"])
def test_a_gpu_that_was_asked_for_must_work(name, cuda_start):
    with pytest.raises(InputError, match=r"the GPU cannot be used \(The NVIDIA driver .*device=.cpu"):
        gradient.choose_device(name)


def test_only_the_chosen_gpu_is_touched(monkeypatch):
    cuda = mock.Mock(default_generators=[mock.Mock(), mock.Mock()])
    for name in ("default_generators", "get_rng_state", "set_rng_state"):
        monkeypatch.setattr(torch.cuda, name, getattr(cuda, name))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    with mock.patch("torch.ones", return_value=torch.ones(2, 2)) as ones:
        device = gradient.choose_device("cuda:1")
    ones.assert_called_once_with(2, 2, device="cuda:1")
    with gradient._training_state(SimpleNamespace(threads=1, seed=7), device):
        pass
    cuda.get_rng_state.assert_called_once_with(torch.device("cuda:1"))
    cuda.default_generators[0].manual_seed.assert_not_called()
    cuda.default_generators[1].manual_seed.assert_called_once_with(7)
