"""`seqwise export`: ONNX files for other runtimes."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from seqwise.cli.options import Encoding, Force, ModelPath, Threads
from seqwise.exporting import folder
from seqwise.tasks import load


def export(
    model: ModelPath,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o", help="The folder to write.")],
    force: Force = False,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Write self-contained ONNX graphs, with their vocabularies, a description and an example."""
    loaded = load(model, threads=threads, encoding=encoding)
    paths = folder.export(loaded, output, force=force)
    names = ", ".join(path.name for path in paths)
    print(f"Checked against the model, and saved in {output}: {names}.", file=sys.stderr)
