"""Fetch a pretrained model's files from the Hugging Face hub: once, and without telemetry."""

import contextlib
import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from seqwise.errors import InputError

# The defaults are fixed at a commit, so that a later upload cannot change what training gives.
REVISIONS = {
    "FacebookAI/xlm-roberta-base": "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    "google-bert/bert-base-chinese": "8f23c25b06e129b6c986331a13d8d025a92cf0ea",
    "intfloat/e5-base-v2": "f52bf8ec8c7124536f0efb74aca902b2995e5bcd",
    "microsoft/resnet-50": "34c2154c194f829b11125337b98c8f5f9965ff19",
    "rhasspy/piper-voices": "787e2bde51f316fdd6727dbe37b765f37c766413",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/all-mpnet-base-v2": "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
}

log = logging.getLogger(__name__)


def fetch(repository: str, *filenames: str, optional: Sequence[str] = (), remedy: str) -> Path:
    """Return the folder in the hub client's cache that holds these files, all from one commit.

    If the cache has the `filenames`, the network is not used. `remedy` ends the message if one cannot be fetched.
    """
    from huggingface_hub import try_to_load_from_cache

    _turn_off_telemetry()
    revision = REVISIONS.get(repository, "main")
    with _explaining_failure(repository, filenames[0], remedy):
        cached = [try_to_load_from_cache(repository, filename, revision=revision) for filename in filenames]
    if all(isinstance(path, str) for path in cached):
        return _folder_of(str(cached[0]), filenames[0])
    return _download(repository, revision, filenames, optional, remedy)


def _download(repository: str, revision: str, filenames: Sequence[str], optional: Sequence[str], remedy: str) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    size = 0
    for filename in filenames:
        with _explaining_failure(repository, filename, remedy):
            size += hf_hub_download(repository, filename, revision=revision, dry_run=True).file_size or 0
    licence = _licence(repository, revision)
    log.info("Fetching %s from the Hugging Face hub, once: %.0f MB, %s.", repository, size / 1e6, licence)

    first, *others = filenames
    for filename in (
        first,
        *optional,
        *others,
    ):  # In this order, an interruption cannot leave optional ones out for good.
        may_be_absent = contextlib.suppress(EntryNotFoundError) if filename in optional else contextlib.nullcontext()
        with _explaining_failure(repository, filename, remedy), may_be_absent:
            folder = _folder_of(hf_hub_download(repository, filename, revision=revision), filename)
            revision = folder.name
    return folder


def _folder_of(path: str, filename: str) -> Path:
    return Path(path).parents[filename.count("/")]


@contextlib.contextmanager
def _explaining_failure(repository: str, filename: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's client passes on its HTTP library's errors too.
        raise InputError(
            f"{repository}: {filename} could not be fetched from the Hugging Face hub ({type(error).__name__}). "
            f"Check the name and the connection, or {remedy}."
        ) from None


def _licence(repository: str, revision: str) -> str:
    """Return what the model's card says of its licence."""
    from huggingface_hub import hf_hub_download, metadata_load

    with contextlib.suppress(Exception):  # The card may be missing or malformed.
        card = metadata_load(hf_hub_download(repository, "README.md", revision=revision))
        return f"under the licence {card['license']}"
    return "under a licence that could not be read (see its page)"


def _turn_off_telemetry() -> None:
    """Stop the client reporting PyTorch's version and the tool that runs it, and hf_xet reporting each transfer."""
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True  # Its environment variable is read at import, which may be past.
    os.environ["HF_XET_TELEMETRY_ENABLED"] = "0"
