"""This process's place among those that `torchrun` started."""

import os


def rank() -> int:
    """0 leads: it keeps the time, validates and writes."""
    return int(os.environ.get("RANK", 0)) if rank_count() > 1 else 0


def rank_count() -> int:
    """Other launchers also set WORLD_SIZE, for jobs that have nothing to do with each other."""
    return int(os.environ.get("WORLD_SIZE", 1)) if "MASTER_ADDR" in os.environ else 1


def local_rank() -> int:
    """Among the ranks on this machine."""
    return int(os.environ.get("LOCAL_RANK", 0))
