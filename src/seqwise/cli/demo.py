"""`seqwise demo`: learn to turn dates as people write them into ISO form."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from seqwise.cli.dates import written_dates
from seqwise.cli.options import Encoding, Force, Threads
from seqwise.cli.output import print_table
from seqwise.cli.train import train_and_report
from seqwise.reports.evaluation import check_page, report
from seqwise.tasks.translate.model import Translator

TRIED = ["the 3rd of May, 1979", "Tue 9th Jul 2024", "12/25/2020", "29.2.2000", "一九八四年十二月十九日", "May 2015"]

_EXAMPLES = 40_000
_UNSEEN = 2000

ModelOutput = Annotated[Path, Parameter(alias="-o", help="The model file to write. The report goes beside it.")]


def demo(
    *,
    output: ModelOutput = Path("demo.seqwise"),
    steps: Annotated[int, Parameter(help="How long to train.")] = 1500,
    force: Force = False,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Train a small translator on generated dates, try it, and write a report with its attention maps."""
    page = output.with_name(output.name.removesuffix(".seqwise") + ".html")
    check_page(page, [], force=force)
    train, unseen = written_dates(_EXAMPLES, _UNSEEN)
    translator = train_and_report(
        Translator, train, output, hidden=96, dropout=0.05, steps=steps, threads=threads, force=force
    )
    print()
    results = translator.predict(TRIED)
    print_table([{"written": text, "ISO": result.text} for text, result in zip(TRIED, results, strict=True)])
    scores = report(translator, unseen, page, force=force)
    print(
        f"\n{scores['exact_match']:.1%} of {len(unseen):,} unseen dates, written in the ways that it learned, came out "
        f"right. {page} shows where it looked."
    )
    print("It needs a day, a month and a four-digit year. It reads 3/5/2024 as March 5, and 3.5.2024 as 3 May.")
    print(f'Try your own: seqwise run {output} --text "July 20th 1969"')
