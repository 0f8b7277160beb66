import copy
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from seqwise.nn import Recurrent, products
from seqwise.nn.recurrent import conversion
from seqwise.nn.recurrent.cells import CELLS, run_plain


def parts(state):
    return state if isinstance(state, tuple) else (state,)


def random_case(cell, seed):
    generator = torch.manual_seed(seed)

    def pick(*choices):
        return choices[torch.randint(len(choices), (), generator=generator)]

    layer = Recurrent(cell, pick(1, 7, 32), pick(3, 16, 50, 80), pick(1, 2), pick(False, True))
    for bias in layer.biases:
        nn.init.normal_(bias, std=0.5)
    batch = pick(1, 2, 7, 15)
    steps = pick(1, 4, 9)
    lengths = torch.randint(0, steps + 1, (batch,))
    lengths[-1] = pick(1, steps)
    state = torch.randn(2, layer.layers * layer.directions, batch, layer.hidden_size)
    return layer, torch.randn(batch, steps, layer.input_size), lengths, state


def results_and_gradients(layer, inputs, lengths, state):
    inputs = inputs.clone().requires_grad_()
    state = state.clone().requires_grad_()
    outputs, last = layer(inputs, lengths, tuple(state) if layer.cell == "lstm" else state[0])
    results = [outputs, *parts(last)]
    loss = sum((result * torch.arange(result.numel()).view(result.shape).sin()).sum() for result in results)
    return [*results, *torch.autograd.grad(loss, [inputs, state, *layer.parameters()])]


def assert_matches_plain_equations(layer, inputs, lengths, state, tolerance, half=False):
    expected = results_and_gradients(copy.deepcopy(layer).double(), inputs.double(), lengths, state.double())
    with torch.autocast("cpu", enabled=half):
        found = results_and_gradients(layer, inputs, lengths, state)
    for mine, exact in zip(found, expected, strict=True):
        assert (mine - exact).abs().max() <= tolerance * (1 + exact.abs().max())


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("seed", range(8))
def test_kernels_match_the_plain_equations(cell, seed, threads):
    threads(1 + seed % 3)
    assert_matches_plain_equations(*random_case(cell, seed), tolerance=2e-5)
    assert_matches_plain_equations(*random_case(cell, seed), tolerance=3e-2, half=True)


@pytest.mark.parametrize(
    "target",
    [
        {"NUMBA_CPU_NAME": "generic"},
        pytest.param(
            {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"},
            marks=pytest.mark.skipif("+avx2" not in products.FEATURES, reason="needs AVX2"),
        ),
    ],
    ids=["generic", "avx2"],
)
def test_kernels_match_on_narrower_cpus(target):
    kernel_tests = Path(__file__).parents[1] / "kernels"
    command = [sys.executable, "-m", "pytest", f"{__file__}::test_kernels_match_the_plain_equations", kernel_tests]
    result = subprocess.run(command, env=os.environ | target, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_products_may_be_handed_to_pytorch(monkeypatch):
    monkeypatch.setattr(products, "HAS_MATRIX_UNIT", True)
    assert_matches_plain_equations(*random_case("gru", 1), tolerance=3e-2, half=True)


@pytest.mark.parametrize("module", [nn.RNN, nn.GRU, nn.LSTM])
@pytest.mark.parametrize("bias", [True, False])
def test_loaded_weights_give_pytorchs_results(module, bias):
    torch.manual_seed(0)
    theirs = module(5, 20, num_layers=2, bidirectional=True, bias=bias)
    inputs = torch.randn(4, 6, 5)
    lengths = torch.tensor([3, 6, 1, 4])
    packed, their_state = theirs(pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False))
    outputs, state = Recurrent.from_torch(theirs)(inputs, lengths)
    torch.testing.assert_close(outputs, pad_packed_sequence(packed, batch_first=True)[0])
    torch.testing.assert_close(state, their_state)


@pytest.mark.parametrize("cell", ["gru", "gru-simple"])
def test_the_courses_gru_equations(cell):
    torch.manual_seed(0)
    layer = Recurrent(cell, 3, 4)
    x = torch.randn(3)
    c = torch.randn(4)
    weights = torch.cat([layer.hidden_weights[0][0], layer.input_weights[0][:, 0]]).split(4, 1)
    u = torch.sigmoid(torch.cat([c, x]) @ weights[0])
    r = torch.sigmoid(torch.cat([c, x]) @ weights[1]) if cell == "gru" else 1
    expected = u * torch.tanh(torch.cat([r * c, x]) @ weights[-1]) + (1 - u) * c
    torch.testing.assert_close(layer(x[None, None], state=c[None, None])[0][0, 0], expected)


@pytest.mark.parametrize("cell", ["rnn", "gru-cudnn", "lstm"])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_cudnn_path_matches_the_plain_equations(cell, device, monkeypatch):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    torch.manual_seed(0)
    layer = Recurrent(cell, 5, 6, bidirectional=True).to(device)
    nn.init.normal_(layer.biases[0])
    inputs = torch.randn(3, 4, 5, device=device)
    state = torch.randn(2, 2, 3, 6, device=device)
    answers = []
    for run in (conversion.run_torch, run_plain):
        results = run(CELLS[cell], layer.weights(0), inputs, torch.tensor([2, 0, 4]), *state)
        answers.append([*results, *torch.autograd.grad(results[0].sin().sum(), list(layer.parameters()))])
    torch.testing.assert_close(*answers, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_sequence_gives_the_same_alone_padded_and_ragged(dtype):
    torch.manual_seed(0)
    layer = Recurrent("lstm", 4, 8, bidirectional=True).to(dtype)
    lengths = [2, 0, 5]
    inputs = torch.randn(3, 5, 4, dtype=dtype)
    inputs[0, 2:] = torch.nan
    padded = layer(inputs, lengths)[0]
    torch.testing.assert_close(padded[0, :2], layer(inputs[:1, :2])[0][0])
    assert not padded[0, 2:].any()
    ragged = layer.ragged(torch.cat([inputs[0, :2], inputs[2]]), lengths)[0]
    torch.testing.assert_close(ragged, torch.cat([padded[0, :2], padded[2]]))


def test_state_carries_a_stream_across_calls():
    layer = Recurrent("gru", 4, 8, layers=2)
    inputs = torch.randn(3, 6, 4)
    first, state = layer(inputs[:, :2])
    nothing, state = layer(inputs[:, :0], state=state)
    second, _ = layer(inputs[:, 2:], state=state)
    torch.testing.assert_close(torch.cat([first, nothing, second], 1), layer(inputs)[0])


def test_a_retained_graph_gives_the_same_gradient_again():
    layer = Recurrent("lstm", 4, 16)
    loss = layer(torch.randn(2, 3, 4))[0].square().sum()
    first = torch.autograd.grad(loss, list(layer.parameters()), retain_graph=True)
    torch.testing.assert_close(torch.autograd.grad(loss, list(layer.parameters())), first)


@pytest.mark.parametrize("option", ["dropout", "weight_dropout"])
def test_dropout_acts_in_training_only(option):
    layer = Recurrent("lstm", 4, 16, layers=2, **{option: 0.5})
    inputs = torch.randn(2, 5, 4)
    assert not torch.equal(layer(inputs)[0], layer(inputs)[0])
    layer.eval()
    assert torch.equal(layer(inputs)[0], layer(inputs)[0])


def test_a_nan_is_not_hidden():
    assert Recurrent("rnn", 4, 16)(torch.full((1, 2, 4), torch.nan))[0].isnan().all()


@pytest.mark.parametrize(
    "arguments",
    [
        {"lengths": [1, 4]},
        {"lengths": [1]},
        {"lengths": [-1, 2]},
        {"lengths": [1.5, 2]},
        {"state": torch.zeros(1, 3, 8)},
    ],
)
def test_bad_arguments_never_reach_the_kernels(arguments):
    with pytest.raises(ValueError, match=r"length|Length|state"):
        Recurrent("gru", 4, 8)(torch.zeros(2, 3, 4), **arguments)


def test_gates_keep_a_word_across_a_gap_that_a_plain_rnn_loses():
    """'The cat ... was', 'the cats ... were': the first token decides the answer, 80 random tokens later."""

    def accuracy(cell):
        torch.manual_seed(0)
        words = nn.Embedding(10, 16)
        layer = Recurrent(cell, 16, 16)
        answer = nn.Linear(16, 2)
        if cell != "rnn":
            nn.init.constant_(layer.biases[0][:, :16], -4)  # The update gate starts nearly shut.
        optimizer = torch.optim.Adam(nn.ModuleList([words, layer, answer]).parameters(), 0.01)
        for _ in range(150):
            plural = torch.randint(2, (64,))
            logits = answer(layer(words(torch.cat([plural[:, None], torch.randint(2, 10, (64, 80))], 1)))[0][:, -1])
            optimizer.zero_grad()
            nn.functional.cross_entropy(logits, plural).backward()
            optimizer.step()
        return (logits.argmax(1) == plural).float().mean()

    assert accuracy("gru") > 0.95
    assert accuracy("rnn") < 0.75


def test_the_callers_thread_count_is_left_alone():
    program = """
import torch, seqwise.nn
torch.set_num_threads(1)
seqwise.nn.Recurrent("rnn", 1, 1)(torch.zeros(1, 1, 1))
assert torch.get_num_threads() == 1
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_pytorchs_compiler_and_exporter_keep_the_result():
    layer = Recurrent("gru", 4, 8).eval()
    inputs = torch.randn(2, 3, 4)
    torch.testing.assert_close(torch.compile(layer, backend="eager")(inputs), layer(inputs))
    torch.testing.assert_close(torch.export.export(layer, (inputs,)).module()(inputs), layer(inputs))
