"""What the benchmarks share: running a whole command, and measuring its time and memory."""

import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from typing import NamedTuple

SEQWISE = Path(sys.executable).with_name("seqwise")

# PyTorch's LSTM is up to twice as fast when glibc keeps large buffers. Seqwise runs without these settings.
PYTORCH_TUNING = {
    "MALLOC_MMAP_THRESHOLD_": "2000000000",
    "MALLOC_TRIM_THRESHOLD_": "4000000000",
    "MALLOC_TOP_PAD_": "268435456",
}


class Run(NamedTuple):
    out: str
    seconds: float
    megabytes: float


def run(*command, environment=None):
    # These two, where a machine sets them, would hold the peers' BLAS back.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    start = time.perf_counter()
    with subprocess.Popen(
        map(str, command), stdout=subprocess.PIPE, text=True, env=inherited | (environment or {})
    ) as process:
        out = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(map(str, command))}")
    return Run(out, time.perf_counter() - start, usage.ru_maxrss / 1e3)


def median_seconds(work, repeats=5):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def unpacked(options, name):
    """A data set's archives, unpacked in the work folder beside its tables."""
    if not (folder := options.work / name).exists():
        for path in (options.data / name).glob("*.tar.gz"):
            with tarfile.open(path) as archive:
                archive.extractall(folder, filter="data")
    for table in (options.data / name).glob("*.tsv"):
        shutil.copyfile(table, folder / table.name)
    return folder


def rows_of(table):
    return [line.split("\t") for line in table.read_text("utf-8").splitlines()[1:]]


def run_parts(parser, parts, runs):
    """The command line of a script whose `parts` each take the parsed options."""
    parts = {part.__name__: part for part in parts}
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--part", choices=parts, action="append", help="later parts may need earlier ones' models")
    parser.add_argument("--run", choices=runs, action="append")
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"), help="where models are kept")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    sys.stdout.reconfigure(line_buffering=True)
    for name in options.part or parts:
        parts[name](options)
