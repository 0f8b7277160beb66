"""Tokens a second from one model, through Seqwise, or as the same network in PyTorch at the precision named."""

import gzip
import sys

from harness import median_seconds

import seqwise

who, path, test = sys.argv[1:]
model = seqwise.load(path)
with gzip.open(test, "rt", encoding="utf-8") as file:
    lines = file.read().splitlines()[:1000]
STREAMS, LENGTH, FEW = 128, 50, 200


def with_seqwise():
    return model.predict, lambda count, length: model.sample(count, length=length)


def with_pytorch():
    import torch

    torch.set_grad_enabled(False)
    settings, words = model.bundle.settings, ["<unk>", *model.bundle.preprocessor["tokens"]]
    rows, dim, hidden = {word: row for row, word in enumerate(words)}, settings["dim"], settings["hidden"]
    # Speed does not depend on the weights' values.
    parts = (
        torch.nn.Embedding(len(words), dim),
        torch.nn.LSTM(dim, hidden),
        torch.nn.Linear(hidden, dim),
        torch.nn.Linear(dim, len(words)),
    )
    embed, lstm, project, output = (part.to(getattr(torch, who)) for part in parts)

    def score(texts):
        ids = sorted((torch.tensor([1, *(rows.get(word, 0) for word in text.split()), 1]) for text in texts), key=len)
        for first in range(0, len(ids), 16):
            batch = torch.nn.utils.rnn.pad_sequence(ids[first : first + 16])
            scores = output(project(lstm(embed(batch[:-1]))[0])).log_softmax(-1)
            (scores.gather(2, batch[1:, :, None])[..., 0].float() * (batch[1:] > 0)).sum(0).tolist()

    def sample(count, length):
        ids, state, drawn = torch.ones(count, 1, dtype=torch.long), None, []
        for _ in range(length):
            y, state = lstm(embed(ids.T), state)
            ids = torch.multinomial(output(project(y[0])).float().softmax(-1), 1)
            drawn.append(ids)
        return [" ".join(words[row] for row in text) for text in torch.cat(drawn, 1).tolist()]

    return score, sample


score, sample = with_seqwise() if who == "Seqwise" else with_pytorch()
sizes = [len(line.split()) + 1 for line in lines]
for name, tokens, work in (
    ("sample one", 8 * LENGTH, lambda: sample(1, 8 * LENGTH)),
    (f"sample {STREAMS}", STREAMS * LENGTH, lambda: sample(STREAMS, LENGTH)),
    ("score one", sum(sizes[:FEW]), lambda: [score([line]) for line in lines[:FEW]]),
    ("score many", sum(sizes), lambda: score(lines)),
):
    print(f"{name}: {tokens / median_seconds(work, 3):,.0f}", end="; ")
print()
