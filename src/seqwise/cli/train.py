"""`seqwise train TASK`: one command for each task, with flags from the task's settings."""

import gc
import logging
import os
import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from seqwise import cli
from seqwise.cli.output import brief
from seqwise.cli.progress import progress_display
from seqwise.core.clock import Clock
from seqwise.core.torchrun import rank
from seqwise.tasks import TASKS, Task

app = App(name="train", help="Train a model.")


def train_and_report(model_class: Any, data: Any, output: Path, **options: Any) -> Any:
    """Train with a progress display, print a summary, and return the model."""
    # OpenMP's idle threads spin for milliseconds by default, which is ruinous when other programs want the cores too.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    if rank() != 0:  # Only the main process prints.
        logging.getLogger("seqwise").setLevel(logging.ERROR)
        return model_class.train(data, output=output, clock=Clock(cli.STARTED), **options)
    with progress_display() as progress:
        model = model_class.train(data, output=output, progress=progress, clock=Clock(cli.STARTED), **options)
    gc.freeze()  # Otherwise exiting would search all of PyTorch for garbage.
    history = model.bundle.history
    scores = model.bundle.scores
    megabytes = output.stat().st_size / 1e6
    print(
        f"Saved {output} ({megabytes:.1f} MB) after {history['steps']:,} steps, {history['seconds']:.0f} s.",
        file=sys.stderr,
    )
    if "teacher_scores" in history:
        print(f"teacher on dev: {brief(history['teacher_scores'])}")
    if options.get("unlabelled") and not scores:
        print("The student has no score. Give --dev for one, or run `seqwise eval`.", file=sys.stderr)
    if scores:
        print(f"dev: {brief(scores)}")
    return model


def _add_command(task: Task) -> None:
    model_class = task.model_class()

    def train(
        data: Annotated[list[Path], Parameter(help="The files to learn from.")],
        /,
        *,
        output: Annotated[Path, Parameter(alias="-o", help="The model file to write.")],
        dev: Annotated[list[Path] | None, Parameter(help="Files that choose the best weights.")] = None,
        from_model: Annotated[
            Path | None, Parameter(name="--from", help="Go on from this model, adding whatever is new in the data.")
        ] = None,
        settings: Any = model_class.settings_class(),  # noqa: B008
    ) -> None:
        train_and_report(model_class, data, output, dev=dev, from_model=from_model, **vars(settings))

    train.__annotations__["settings"] = Annotated[model_class.settings_class, Parameter(name="*")]
    train.__defaults__ = None if model_class.needs_data else ([],)
    app.command(train, name=task.name, help=task.summary)


for _task in TASKS:
    _add_command(_task)
