"""Share each step among the processes that `torchrun` started."""

import contextlib
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from seqwise.errors import TrainingError

Loss = Callable[[], tuple[Tensor, int]]


@contextlib.contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    is_ours = not distributed.is_initialized()
    if is_ours:
        if device.type == "cuda":
            torch.cuda.set_device(device)
        distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        if is_ours:
            distributed.destroy_process_group()


class _Dense(nn.Module):
    """What DistributedDataParallel is shown of a network: a loss, and the weights that have dense gradients."""

    def __init__(self, parameters: list[nn.Parameter]) -> None:
        super().__init__()
        self.weights = nn.ParameterList(parameters)

    def forward(self, loss: Loss) -> tuple[Tensor, int]:
        return loss()


class DistributedSync:
    """Gives every rank the gradient of the mean loss over all their batches.

    Tables are left out of DistributedDataParallel, which knows sparse gradients only in `nn.Embedding`. Only the rows
    that were used travel.
    """

    def __init__(self, network: nn.Module) -> None:
        """`network` has the gradients of a trial step, which show which weights are tables."""
        used = [
            (parameter, parameter.grad.is_sparse) for parameter in network.parameters() if parameter.grad is not None
        ]
        self.tables = [parameter for parameter, is_sparse in used if is_sparse]
        self.dense = [parameter for parameter, is_sparse in used if not is_sparse]
        network.zero_grad()
        self.size = distributed.get_world_size()
        with _together():
            self.shared = DistributedDataParallel(_Dense(self.dense), gradient_as_bucket_view=True)
            for table in self.tables:
                distributed.broadcast(table.data, 0)
        self._owners = list[tuple[Tensor, int]]()

    def backpropagate(self, loss: Loss) -> tuple[float, int]:
        """The summed loss of all the ranks, and its number of items."""
        with _together():
            total, items = self.shared(loss)
            total.backward()
            used = [_rows_of(table) for table in self.tables]
            counts = _gathered(
                torch.tensor([total.item(), items, *(len(rows) for rows, _ in used)], dtype=torch.float64)
            )
            totals, all_items = counts[:, :2].sum(0).tolist()
            share = 1 / max(all_items, 1)
            for table, (rows, values), sizes in zip(self.tables, used, counts[:, 2:].T.long().tolist(), strict=True):
                # A row's number rides beside its values, as the bits of one more float.
                packed = values.new_zeros(max(sizes), 1 + values.shape[1])
                packed[: len(rows), 0] = rows.int().view(torch.float32)
                packed[: len(rows), 1:] = values
                joined = torch.cat([part[:size] for part, size in zip(_gathered(packed), sizes, strict=True)])
                places = joined[:, 0].contiguous().view(torch.int32).long()[None]
                table.grad = torch.sparse_coo_tensor(places, joined[:, 1:] * share, table.shape, check_invariants=False)
        torch._foreach_mul_(
            [parameter.grad for parameter in self.dense if parameter.grad is not None], self.size * share
        )
        return totals, round(all_items)

    def divide(self, matrices: dict[str, Tensor]) -> set[str]:
        """Orthogonalising is a fifth of a step, so each matrix is updated by one rank. Returns those of the others."""
        loads = [0] * self.size
        others = set()
        for name, matrix in sorted(matrices.items(), key=lambda item: (-item[1].numel(), item[0])):
            owner = loads.index(min(loads))
            loads[owner] += matrix.numel()
            self._owners.append((matrix, owner))
            others |= {name} if owner != distributed.get_rank() else set()
        return others

    def share_updates(self) -> None:
        with _together():
            for sending in [distributed.broadcast(matrix.data, owner, async_op=True) for matrix, owner in self._owners]:
                sending.wait()

    def agree(self, progress: float, stops: bool) -> tuple[float, bool]:
        """The leader's progress, and whether any rank wants to stop."""
        with _together():
            votes = _gathered(torch.tensor([progress, stops], dtype=torch.float64))
        return votes[0, 0].item(), bool(votes[:, 1].any())


def _rows_of(table: Tensor) -> tuple[Tensor, Tensor]:
    gradient = torch.zeros_like(table[:1]).to_sparse(1) if table.grad is None else table.grad
    return gradient._indices()[0], gradient._values()


def _gathered(tensor: Tensor) -> Tensor:
    """(ranks, ...)."""
    parts = tensor.new_empty(distributed.get_world_size(), *tensor.shape)
    distributed.all_gather(list(parts), tensor)
    return parts


@contextlib.contextmanager
def _together() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not isinstance(error, distributed.DistError) and "gloo" not in str(error).lower():
            raise
        raise TrainingError(
            "Another rank has stopped. Start them all again, with --resume if there is a checkpoint."
        ) from None
