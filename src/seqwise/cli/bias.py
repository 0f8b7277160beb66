"""`seqwise vectors bias` and `seqwise vectors debias`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from seqwise.cli.options import AsJson, Encoding, Force, Threads, VectorsOutput, VectorsPath
from seqwise.cli.output import brief, print_table
from seqwise.core.results import to_json
from seqwise.core.threads import blas_threads
from seqwise.io.tables.delimited import split_fields
from seqwise.tasks.embed.axis import GENDER, Axis, as_pair, read_associations, read_pairs, read_words
from seqwise.tasks.embed.bias import Bias
from seqwise.tasks.embed.model import WordVectors


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class AxisFlags:
    pair: list[str] | None = None
    """Two words that define another axis than gender, such as "young old". Repeat it, in the same order."""
    pairs: Path | None = None
    """A file of such pairs."""
    equalise: Annotated[Path | None, Parameter(alias="--equalize")] = None
    """A file of more pairs to equalise."""
    definitional: Path | None = None
    """A file of more words that belong on the axis by their meaning."""
    words: Path | None = None
    """A file of the words to measure. By default, professions for gender, and frequent words otherwise."""
    weat: Path | None = None
    """A JSON file of WEAT tests."""

    def axis(self, encoding: str | None) -> Axis:
        """Return the axis that the flags describe, which is gender unless they give pairs."""
        pairs = [as_pair(split_fields(text), "--pair") for text in self.pair or ()]
        if self.pairs:
            pairs += read_pairs(self.pairs, encoding)
        base = Axis(pairs) if pairs else GENDER
        equalise = list(base.equalise)
        if self.equalise:
            equalise += read_pairs(self.equalise, encoding)
        definitional = list(base.definitional)
        if self.definitional:
            definitional += read_words(self.definitional, encoding)
        neutral = read_words(self.words, encoding) if self.words else base.neutral
        associations = read_associations(self.weat, encoding) if self.weat else base.associations
        return Axis(base.pairs, equalise, definitional, neutral, associations)


def bias(
    model: VectorsPath,
    /,
    *,
    flags: AxisFlags = AxisFlags(),
    as_json: AsJson = False,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Measure direct bias and WEAT effect sizes, and list the most skewed words."""
    axis = flags.axis(encoding)
    with blas_threads(threads):
        vectors = WordVectors.load(model, threads=threads, encoding=encoding)
        measures = Bias(vectors.space, axis).measure()
    if as_json:
        print(to_json(measures))
    else:
        _print_measures({"value": measures})


def debias(
    model: VectorsPath,
    /,
    *,
    output: VectorsOutput,
    force: Force = False,
    flags: AxisFlags = AxisFlags(),
    as_json: AsJson = False,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Remove an axis from all but its definitional words, and equalise its pairs."""
    word_lists = [path for path in vars(flags).values() if isinstance(path, Path)]
    WordVectors.check_destination(output, [model, *word_lists], force=force)
    axis = flags.axis(encoding)
    vectors = WordVectors.load(model, threads=threads, encoding=encoding)
    with blas_threads(threads):
        analysis = Bias(vectors.space, axis)
        matrix = analysis.removed()
        stages = {"before": analysis.measure(), "after": analysis.measure(matrix)}
    vectors.with_matrix(matrix).save(output, force=force)
    definitional = [word for word, flag in zip(vectors.words, analysis.is_definitional, strict=True) if flag]
    if as_json:
        print(to_json(stages | {"definitional": definitional}))
    else:
        _print_measures(stages)
    print(
        f"Saved {output}. {len(definitional):,} definitional words keep their place on the axis. "
        "Indirect bias remains: words that leaned the same way are still near each other.",
        file=sys.stderr,
    )


def _print_measures(stages: dict[str, dict[str, Any]]) -> None:
    """Print a column of measures for each stage, such as before and after debiasing."""
    first = next(iter(stages.values()))
    name = f"direct bias of {first['words_measured']:,} words"
    rows = [{"measure": name} | {stage: measures["direct_bias"] for stage, measures in stages.items()}]
    for test, size in first["weat"].items():
        sizes = {stage: "no words" if size is None else measures["weat"][test] for stage, measures in stages.items()}
        rows.append({"measure": f"WEAT: {test}"} | sizes)
    print_table(rows)
    for stage, measures in stages.items():
        heading = f"Most skewed {stage}" if len(stages) > 1 else "Most skewed"
        print(f"\n{heading}")
        for pole, words in measures["most_skewed"].items():
            print(f"  towards {pole}: {brief(words)}")
    if first["missing"]:
        print(f"\nNo vector for: {', '.join(first['missing'])}")
