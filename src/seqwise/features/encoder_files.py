"""Find the files of a pretrained encoder: in a folder, or on the Hugging Face hub."""

import re
from collections.abc import Sequence
from pathlib import Path

from seqwise.core.clock import Clock
from seqwise.errors import InputError
from seqwise.io import hub

CONFIG = "config.json"
WEIGHTS = "model.safetensors"

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def encoder_folder(name: str, clock: Clock, optional: Sequence[str]) -> Path:
    """Return the folder that `--encoder` names. From the hub, also fetch those `optional` files that it has."""
    if Path(name).is_dir():
        if not (Path(name) / CONFIG).is_file():
            raise InputError(f"{name}: there is no {CONFIG} here. Give a folder that `save_pretrained` wrote.")
        return Path(name)
    if Path(name).exists() or not _HUB_NAME.fullmatch(name):
        raise InputError(f"{name}: there is no such folder. Give --encoder a folder, or a model's name on the hub.")
    download = f'hf download {name} --local-dir FOLDER --include "*.json" --include "*.txt" --include {WEIGHTS}'
    remedy = f"run `{download}` on another machine, and give --encoder that folder"
    with clock.compiling("Fetched the encoder"):
        return hub.fetch(name, CONFIG, WEIGHTS, optional=optional, remedy=remedy)
