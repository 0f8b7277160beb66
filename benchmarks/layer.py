"""One recurrent layer, forward and backward, beside PyTorch's fastest of packed, padded and bfloat16."""

import argparse
import json
import statistics
import sys
import time

import torch
from harness import PYTORCH_TUNING, run
from torch.nn.utils.rnn import pack_padded_sequence

from seqwise.nn import Recurrent

BATCH = 32
SIZES = [(hidden, steps) for hidden in (128, 256, 512) for steps in (20, 100, 300)]
CASES = {  # name: cell, directions, shortest length as a share of the longest
    "LSTM, ragged": ("lstm", 2, 0.2),
    "GRU, ragged": ("gru-cudnn", 2, 0.2),
    "LSTM, equal lengths": ("lstm", 2, 1),
    "GRU, equal lengths": ("gru-cudnn", 2, 1),
    "LSTM, one direction, ragged": ("lstm", 1, 0.2),
    "LSTM, one direction, equal lengths": ("lstm", 1, 1),
}


def milliseconds(forward, leaves, half, give_up=float("inf")):
    """The best of several runs. A variant that is far behind another is not repeated."""
    times, gradient = [], None
    while len(times) < 3 or sum(times[1:]) < 400:
        start = time.perf_counter()
        with torch.autocast("cpu", enabled=half):
            outputs = forward()
        gradient = torch.randn_like(outputs) if gradient is None else gradient
        torch.autograd.grad(outputs, leaves, gradient)
        times.append(1e3 * (time.perf_counter() - start))
        if min(times) > (4 if len(times) == 1 else 1.3) * give_up:
            break
    return min(times)


def measure(side, cell, directions, shortest, hidden, steps):
    torch.manual_seed(0)
    lengths = torch.randint(int(shortest * steps), steps + 1, (BATCH,))
    lengths[0] = steps
    if side == "seqwise":
        layer = Recurrent(cell, hidden, hidden, bidirectional=directions == 2)
        inputs = torch.randn(BATCH, steps, hidden, requires_grad=True)
        variants = [lambda: layer(inputs, lengths)[0]]
    else:
        layer = (torch.nn.LSTM if cell == "lstm" else torch.nn.GRU)(hidden, hidden, bidirectional=directions == 2)
        inputs = torch.randn(steps, BATCH, hidden, requires_grad=True)
        variants = [lambda: layer(inputs)[0]]
        if shortest < 1:
            variants.append(lambda: layer(pack_padded_sequence(inputs, lengths, enforce_sorted=False))[0].data)
    best = float("inf")
    for forward in variants:
        for half in (True, False) if side == "torch" else (True,):
            best = min(best, milliseconds(forward, [inputs, *layer.parameters()], half, give_up=best))
    return best


def run_side(side, case):
    environment = PYTORCH_TUNING if side == "torch" else {}
    return json.loads(run(sys.executable, __file__, "--side", side, "--case", case, environment=environment).out)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", choices=CASES, action="append")
    parser.add_argument("--side", choices=["seqwise", "torch"], help="time one side only, and print JSON")
    options = parser.parse_args()
    if options.side:
        print(json.dumps([measure(options.side, *CASES[options.case[0]], *size) for size in SIZES]))
        return
    for case in options.case or CASES:
        print(f"\n{case}\n   H    T  PyTorch ms  Seqwise ms  ratio")
        rows = list(zip(SIZES, run_side("torch", case), run_side("seqwise", case), strict=True))
        for (hidden, steps), theirs, ours in rows:
            print(f"{hidden:4} {steps:4} {theirs:11.1f} {ours:11.1f} {theirs / ours:6.2f}")
        print(f"geometric mean {statistics.geometric_mean(theirs / ours for _, theirs, ours in rows):.2f}", flush=True)


if __name__ == "__main__":
    main()
