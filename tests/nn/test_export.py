import pytest
import torch
from torch import nn

from seqwise.core.bundle import Bundle
from seqwise.core.session import Session
from seqwise.nn import Recurrent
from seqwise.nn.export import export
from seqwise.nn.recurrent.cells import CELLS


class Stateful(nn.Module):
    def __init__(self, cell, words):
        super().__init__()
        self.words, self.layer = nn.Embedding(words, 5), Recurrent(cell, 5, 6, layers=2, bidirectional=True)
        for bias in self.layer.biases:
            nn.init.normal_(bias)

    def forward(self, ids, lengths, first):
        first, is_pair = first.transpose(0, 1), self.layer.cell == "lstm"
        outputs, last = self.layer.ragged(self.words(ids), lengths, (first, -first) if is_pair else first)
        return outputs, torch.cat(last) if is_pair else last


def inputs(lengths, words):
    return torch.randint(words, (sum(lengths),)), torch.tensor(lengths), torch.randn(len(lengths), 4, 6)


@pytest.mark.parametrize("cell", CELLS)
def test_one_graph_matches_pytorch_at_any_batch_length_and_vocabulary(cell):
    torch.manual_seed(0)
    for words in (10, 25):  # The second graph comes from the cache.
        network = Stateful(cell, words).eval()
        graph = export(network, inputs([3, 4], words), cell)
        weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
        session = Session(Bundle("test", {}, {}, weights, {"graph": graph}), "graph")
        for lengths in ([1], [9, 0, 2, 40]):
            batch = inputs(lengths, words)
            found = tuple(map(torch.tensor, session(*(tensor.numpy() for tensor in batch))))
            torch.testing.assert_close(found, network(*batch), atol=1e-5, rtol=1e-4)
