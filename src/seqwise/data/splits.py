"""Which items train, which choose the weights, and which are kept for testing."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import compress
from typing import Protocol, TypeVar

import numpy as np

from seqwise.data.tables import Table
from seqwise.errors import InputError

DEV_SHARE = 0.1
MOST_DEV = 3000
LEAST_DEV = 30  # Fewer items would choose weights by luck.

SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(["dev", "val", "valid", "validation"], "dev")

_USUAL_GROUP = "speaker"
_LARGEST_DEV_GROUP = 0.25  # as a share of all items


log = logging.getLogger(__name__)


class HasSplit(Protocol):
    @property
    def split(self) -> str: ...


Item = TypeVar("Item", bound=HasSplit)


def parse_split(name: str, place: str) -> str:
    if (split := SPLITS.get(name.strip().lower())) is None:
        raise InputError(f"{place}: the split is {name!r}. Use train, dev or test.")
    return split


def splits_in(table: Table) -> list[str]:
    """Each row's split, which is `train` if the table has no such column."""
    for column in table.find("split"):
        return list(map(parse_split, table.texts(column), table.places))
    return ["train"] * len(table.rows)


def groups_in(table: Table, given: str | None) -> list[str | None]:
    """Each row's group, from `--group-column` or a `speaker` column."""
    if given is not None and given.lower() == "none":
        return [None] * len(table.rows)
    column = table.chosen(given, "--group-column")
    columns = table.find(_USUAL_GROUP) if column is None else [column]
    return [name.strip() or None for name in table.texts(columns[0])] if columns else [None] * len(table.rows)


def split_columns(table: Table, group: str | None) -> list[int]:
    """Those that say where a row belongs, and so are neither input nor answer."""
    return table.find("split", _USUAL_GROUP, group)


def marked_test(items: list[Item], unit: str) -> list[Item]:
    """The items marked `test`, or all of them if none is."""
    marked = [item for item in items if item.split == "test"]
    if 0 < len(marked) < len(items):
        log.info("Scoring the %s %s marked `test`, out of %s.", f"{len(marked):,}", unit, f"{len(items):,}")
    return marked or items


def given_dev(given: list[Item]) -> list[Item]:
    """Of what came with --dev, the items marked `dev`, or all of them if it is not split."""
    if {item.split for item in given} == {"train", "test"}:
        raise InputError("--dev has `train` and `test` parts, but none for `dev`. Mark one, or leave out --dev.")
    return [item for item in given if item.split == "dev"] or given


def train_and_dev(
    items: list[Item], given: list[Item] | None, name: str, choose: Callable[[list[Item]], np.ndarray] | None = None
) -> tuple[list[Item], list[Item]]:
    """Dev is what was `given` with --dev, or else what is marked so, or else what `choose` sets aside."""
    train, dev = ([item for item in items if item.split == split] for split in ("train", "dev"))
    if not train:
        raise InputError(f"{name}: everything is marked `dev` or `test`. Mark some as `train`.")
    if given is not None:
        return train, given_dev(given)
    if dev or choose is None:
        return train, dev
    in_dev = choose(train)
    return list(compress(train, ~in_dev)), list(compress(train, in_dev))


def choose_dev(
    inputs: Sequence[Hashable],
    strata: Sequence[Hashable] | None = None,
    groups: Sequence[Hashable | None] | None = None,
    least: int = LEAST_DEV,
    most: int = MOST_DEV,
) -> np.ndarray:
    """Which items go to dev: the same share of each stratum, with equal inputs and groups whole. None, if too few.

    The choice ignores `--seed`, so that runs with different seeds are scored on the same items.
    """
    is_grouped = groups is not None and any(group is not None for group in groups)
    units = _linked(inputs, groups) if groups and is_grouped else inputs
    sizes = Counter(units)
    stratum_of: dict[Hashable, Hashable] = {}
    for unit, stratum in zip(units, [0] * len(units) if strata is None else strata, strict=True):
        stratum_of[unit] = None if is_grouped and stratum_of.get(unit, stratum) != stratum else stratum
    members = defaultdict(list)
    for unit, stratum in stratum_of.items():
        if sizes[unit] <= _LARGEST_DEV_GROUP * len(units):
            members[stratum].append(unit)
    share = min(DEV_SHARE, most / (len(units) if is_grouped else len(sizes)))
    random, chosen = np.random.default_rng(0), set()
    for stratum, candidates in members.items():
        count = max(round(share * len(candidates)), is_grouped and stratum is None)
        chosen |= {candidates[index] for index in random.permutation(len(candidates))[:count]}
    in_dev = np.array([unit in chosen for unit in units])
    if len(set(compress(inputs, in_dev))) >= least:
        return in_dev
    if is_grouped and not in_dev.any() and (in_dev := choose_dev(inputs, strata, None, least, most)).any():
        log.warning("The groups are too few to set one aside, so the dev score says nothing about new ones.")
        return in_dev
    return np.zeros(len(inputs), bool)


def announce_dev(count: int, unit: str, is_given: bool) -> None:
    if not count:
        log.warning("Too little data to set a dev split aside: all of it is learned, and the last weights are kept.")
    elif not is_given:
        log.info("%s other %s are the dev split.", f"{count:,}", unit)


def warn_if_little(count: float, least: int, unit: str) -> None:
    """`least` is about where the task's models start to be of use on new inputs."""
    if count < least:
        log.warning("%s %s is too little for a useful model. Give %s or more.", f"{count:,.0f}", unit, f"{least:,}")


def _linked(inputs: Sequence[Hashable], groups: Sequence[Hashable | None]) -> list[int]:
    """A number for each item, shared by all those that an equal input or a group links it to."""
    parents = list(range(len(inputs)))

    def root(item: int) -> int:
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    for keys in (inputs, groups):
        firsts: dict[Hashable, int] = {}
        for item, key in enumerate(keys):
            if key is not None:
                parents[root(item)] = root(firsts.setdefault(key, item))
    return [root(item) for item in range(len(parents))]
