"""Share each step among the processes that `torchrun` started."""

import contextlib
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from seqwise.errors import TrainingError

LossFunction = Callable[[], tuple[Tensor, int]]


@contextlib.contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    """Join the other ranks, unless the caller's program has done so."""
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


class _DenseWeights(nn.Module):
    """What DistributedDataParallel is shown of a network: a loss, and the weights that have dense gradients."""

    def __init__(self, parameters: list[nn.Parameter]) -> None:
        super().__init__()
        self.weights = nn.ParameterList(parameters)

    def forward(self, loss: LossFunction) -> tuple[Tensor, int]:
        return loss()


class DistributedSync:
    """Gives every rank the gradient of the mean loss over all their batches.

    Tables are left out of DistributedDataParallel, which knows sparse gradients only in `nn.Embedding`. Only the rows
    that were used travel.
    """

    def __init__(self, network: nn.Module) -> None:
        """`network` has the gradients of a trial step, which show which weights are tables."""
        self.tables = []
        self.dense = []
        for parameter in network.parameters():
            if parameter.grad is None:
                continue
            if parameter.grad.is_sparse:
                self.tables.append(parameter)
            else:
                self.dense.append(parameter)
        network.zero_grad()
        self.size = distributed.get_world_size()
        with _explaining_lost_rank():
            self.shared = DistributedDataParallel(_DenseWeights(self.dense), gradient_as_bucket_view=True)
            for table in self.tables:
                distributed.broadcast(table.data, 0)
        self._owners: list[tuple[Tensor, int]] = []

    def backpropagate(self, loss: LossFunction) -> tuple[float, int]:
        """Set every gradient, and return the summed loss of all the ranks and its number of items."""
        with _explaining_lost_rank():
            total, items = self.shared(loss)
            total.backward()
            used = [_rows_of(table) for table in self.tables]
            row_counts = [len(rows) for rows, _ in used]
            counts = _all_gather(torch.tensor([total.item(), items, *row_counts], dtype=torch.float64))
            all_total, all_items = counts[:, :2].sum(0).tolist()
            row_counts_by_table = counts[:, 2:].T.long().tolist()
            share = 1 / max(all_items, 1)
            for table, (rows, values), sizes in zip(self.tables, used, row_counts_by_table, strict=True):
                all_rows, all_values = _all_gather_rows(rows, values, sizes)
                table.grad = torch.sparse_coo_tensor(
                    all_rows[None], all_values * share, table.shape, check_invariants=False
                )
        gradients = [parameter.grad for parameter in self.dense if parameter.grad is not None]
        torch._foreach_mul_(gradients, self.size * share)  # DistributedDataParallel divided by the number of ranks.
        return all_total, round(all_items)

    def assign_matrices(self, matrices: dict[str, Tensor]) -> set[str]:
        """Give each of Muon's matrices to one rank, and return the names of those that went to other ranks.

        Orthogonalising is a fifth of a step, so it is not repeated on every rank.
        """
        loads = [0] * self.size
        others = set()
        for name, matrix in sorted(matrices.items(), key=lambda item: (-item[1].numel(), item[0])):
            owner = loads.index(min(loads))
            loads[owner] += matrix.numel()
            self._owners.append((matrix, owner))
            if owner != distributed.get_rank():
                others.add(name)
        return others

    def share_updates(self) -> None:
        """Send each of Muon's matrices from the rank that updated it to the rest."""
        with _explaining_lost_rank():
            transfers = [distributed.broadcast(matrix.data, owner, async_op=True) for matrix, owner in self._owners]
            for transfer in transfers:
                transfer.wait()

    def agree(self, progress: float, stops: bool) -> tuple[float, bool]:
        """Return the main process's progress, and whether any rank wants to stop."""
        with _explaining_lost_rank():
            votes = _all_gather(torch.tensor([progress, stops], dtype=torch.float64))
        return votes[0, 0].item(), bool(votes[:, 1].any())


def _rows_of(table: Tensor) -> tuple[Tensor, Tensor]:
    gradient = torch.zeros_like(table[:1]).to_sparse(1) if table.grad is None else table.grad
    return gradient._indices()[0], gradient._values()


def _all_gather(tensor: Tensor) -> Tensor:
    """Return every rank's tensor, stacked along a new first axis."""
    parts = tensor.new_empty(distributed.get_world_size(), *tensor.shape)
    distributed.all_gather(list(parts), tensor)
    return parts


def _all_gather_rows(rows: Tensor, values: Tensor, sizes: list[int]) -> tuple[Tensor, Tensor]:
    """Return every rank's row numbers and values, joined. `sizes` says how many each rank has."""
    # A row's number travels beside its values, as the bits of one more float.
    packed = values.new_zeros(max(sizes), 1 + values.shape[1])
    packed[: len(rows), 0] = rows.int().view(torch.float32)
    packed[: len(rows), 1:] = values
    joined = torch.cat([part[:size] for part, size in zip(_all_gather(packed), sizes, strict=True)])
    return joined[:, 0].contiguous().view(torch.int32).long(), joined[:, 1:]


@contextlib.contextmanager
def _explaining_lost_rank() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not isinstance(error, distributed.DistError) and "gloo" not in str(error).lower():
            raise
        raise TrainingError(
            "Another rank has stopped. Start them all again, with --resume if there is a checkpoint."
        ) from None
