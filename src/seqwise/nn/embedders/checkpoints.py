"""Load a pretrained network with transformers, and say plainly why if that fails."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from seqwise.errors import InputError
from seqwise.features.encoder_files import CONFIG, WEIGHTS


@contextlib.contextmanager
def explaining_failure(name: str, kind: str, examples: str) -> Iterator[None]:
    """Silence transformers, and turn its errors into a message about the encoder `name`."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # transformers' errors share no other base.
        reason = str(error).strip().partition("\n")[0][:120]
        raise InputError(
            f"{name}: this is not {kind} that can be used ({reason}). Give one for transformers, {examples}."
        ) from None


def load_checkpoint(folder: Path, **options: Any) -> Any:
    """Return the network in a folder, without its head. Only settings and safetensors are read, never code."""
    from transformers import AutoModel

    network, loading = AutoModel.from_pretrained(
        folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32, output_loading_info=True, **options
    )
    # transformers fills what it does not find with random numbers. Poolers and counters of batches are never used.
    missing = sorted(key for key in loading["missing_keys"] if "pooler" not in key and "num_batches" not in key)
    if missing:
        raise InputError(
            f"{WEIGHTS} lacks {len(missing):,} of the weights that {CONFIG} calls for, such as {missing[0]}. "
            "Give a checkpoint that was saved with `save_pretrained`."
        )
    return network
