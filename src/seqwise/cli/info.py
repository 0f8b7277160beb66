"""`seqwise info`: describe a model."""

from seqwise.cli.options import AsJson, Encoding, ModelPath, Threads
from seqwise.cli.output import show
from seqwise.tasks import load


def info(model: ModelPath, /, *, as_json: AsJson = False, threads: Threads = None, encoding: Encoding = None) -> None:
    """Show a model's task, settings, size, dev scores and learning curve."""
    facts = load(model, threads=threads, encoding=encoding).info()
    show({"task": facts["task"], "bytes": model.stat().st_size, **facts}, as_json)
