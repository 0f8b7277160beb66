"""Fetch a pretrained model's files from the Hugging Face hub: once, and without telemetry."""

import os
from pathlib import Path

from seqwise.errors import InputError

# The defaults are fixed at a commit, so that a later upload cannot change what training gives.
REVISIONS = {
    "microsoft/resnet-50": "34c2154c194f829b11125337b98c8f5f9965ff19",
    "rhasspy/piper-voices": "787e2bde51f316fdd6727dbe37b765f37c766413",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
}


def fetch(repository: str, *filenames: str, remedy: str) -> Path:
    """Return the folder in the hub client's cache that holds these files, all from one commit.

    Only files that the cache lacks are asked for. `remedy` ends the message if one cannot be fetched.
    """
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    _turn_off_telemetry()
    revision = REVISIONS.get(repository, "main")
    for filename in filenames:
        try:
            path = try_to_load_from_cache(repository, filename, revision=revision)
            if not isinstance(path, str):
                path = hf_hub_download(repository, filename, revision=revision)
        except Exception as error:  # The hub's client passes on its HTTP library's errors too.
            raise InputError(
                f"{repository}: {filename} could not be fetched from the Hugging Face hub ({type(error).__name__}). "
                f"Check the name and the connection, or {remedy}."
            ) from None
        folder = Path(path).parents[filename.count("/")]
        revision = folder.name
    return folder


def _turn_off_telemetry() -> None:
    """Stop the client reporting PyTorch's version and the tool that runs it, and hf_xet reporting each transfer."""
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True  # Its environment variable is read at import, which may be past.
    os.environ["HF_XET_TELEMETRY_ENABLED"] = "0"
