"""`seqwise vectors`: query, convert and map word vectors."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from seqwise.cli.options import AsJson, Encoding, Force, Threads, VectorsOutput, VectorsPath
from seqwise.cli.output import print_table
from seqwise.core.outputs import check_output, open_output
from seqwise.core.results import to_json
from seqwise.core.threads import available_cores
from seqwise.errors import InputError
from seqwise.io.vectors import VectorFormat, format_of
from seqwise.tasks.embed.axis import read_words
from seqwise.tasks.embed.model import WordVectors
from seqwise.tasks.embed.space import Neighbour

_FEWEST_WORDS = 4  # on a map

app = App(name="vectors", help="Query, map, debias and convert word vectors.")
app.command("seqwise.cli.bias:bias", name="bias", help="Measure bias along an axis, gender by default.")
app.command("seqwise.cli.bias:debias", name="debias", help="Neutralise and equalise along an axis.")

Count = Annotated[int, Parameter(alias="-n", help="How many words.")]


@app.command
def similar(
    model: VectorsPath,
    word: str,
    /,
    *,
    count: Count = 10,
    as_json: AsJson = False,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """List the words nearest to WORD."""
    vectors = WordVectors.load(model, threads=threads, encoding=encoding)
    _show([word], vectors.similar(word, count), as_json)


@app.command
def analogy(
    model: VectorsPath,
    a: str,
    b: str,
    c: str,
    /,
    *,
    count: Count = 10,
    as_json: AsJson = False,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """A is to B as C is to what? `man woman king` gives `queen`."""
    vectors = WordVectors.load(model, threads=threads, encoding=encoding)
    _show([a, b, c], vectors.analogy(a, b, c, count), as_json)


@app.command
def convert(
    model: VectorsPath,
    /,
    *,
    output: VectorsOutput,
    force: Force = False,
    format: Annotated[VectorFormat | None, Parameter(help="By default, as the output's name implies.")] = None,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Write vectors in another format."""
    output_format = format or format_of(output)
    check_output(output, [model], force=force, is_model=output_format == "seqwise")
    vectors = WordVectors.load(model, threads=threads, encoding=encoding)
    vectors.save(output, format, force=force)
    print(f"Saved {len(vectors):,} words to {output}, in the {output_format} format.", file=sys.stderr)


@app.command
def plot(
    model: VectorsPath,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o", help="The .html page or .png picture to write.")],
    force: Force = False,
    count: Annotated[int, Parameter(alias="-n", help="How many of the most frequent words.")] = 2000,
    words: Annotated[Path | None, Parameter(help="A file of the words to map instead, one a line.")] = None,
    seed: Annotated[int, Parameter(help="Another seed gives another layout.")] = 0,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Draw a t-SNE map."""
    from seqwise.reports import word_map

    suffix = output.suffix.lower()
    if suffix not in (".html", ".htm", ".png"):
        raise InputError(f"{output}: a map is a page or a picture. End the name in .html or .png.")
    inputs = [model, words] if words else [model]
    check_output(output, inputs, force=force)
    space = WordVectors.load(model, threads=threads, encoding=encoding).space
    rows = list(range(min(count, len(space.words))))
    if words:
        found = {word: space.find(word) for word in read_words(words, encoding)}
        rows = list(dict.fromkeys(row for row in found.values() if row is not None))
        missing = [word for word, row in found.items() if row is None]
        if missing:
            print(f"No vector for: {', '.join(missing)}.", file=sys.stderr)
    if not _FEWEST_WORDS <= len(rows) <= word_map.MOST_WORDS:
        raise InputError(
            f"That is {len(rows):,} words, but a map takes {_FEWEST_WORDS} to {word_map.MOST_WORDS:,}. "
            "Change -n or --words."
        )
    labels = [space.words[row] for row in rows]
    positions = word_map.lay_out(space.directions[rows], seed % 2**32, threads or available_cores())
    content = word_map.picture(labels, positions) if suffix == ".png" else word_map.page(labels, positions, model.name)
    with open_output(output, force=force) as file:
        file.write(content)
    print(f"Saved {output}: {len(rows):,} words.", file=sys.stderr)


def _show(query: list[str], neighbours: list[Neighbour], as_json: bool) -> None:
    rows = [neighbour._asdict() for neighbour in neighbours]
    if as_json:
        print(to_json({"query": query, "results": rows}))
    else:
        print_table(rows)
