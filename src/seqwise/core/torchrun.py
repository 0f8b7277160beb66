"""This process's place among those that `torchrun` started."""

import os


def rank() -> int:
    """Return this process's rank. Rank 0 is the main process, which keeps the time, validates and writes."""
    return int(os.environ.get("RANK", 0)) if rank_count() > 1 else 0


def rank_count() -> int:
    """Return the number of processes that train together."""
    if "MASTER_ADDR" not in os.environ:  # Other launchers also set WORLD_SIZE, for jobs that are unrelated.
        return 1
    return int(os.environ.get("WORLD_SIZE", 1))


def local_rank() -> int:
    """Return this process's rank among those on this machine."""
    return int(os.environ.get("LOCAL_RANK", 0))
