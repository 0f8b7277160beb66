"""Which items train, which choose the weights, and which are kept for testing."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, repeat
from typing import Generic, Protocol, TypeVar

import numpy as np

from seqwise.data.examples import Example, Input, Target
from seqwise.data.learned import SeenExamples, hashes_of
from seqwise.errors import InputError
from seqwise.io.tables.table import Table

DEV_SHARE = 0.1
MOST_DEV = 3000
LEAST_DEV = 30  # Fewer items would choose weights by luck.
FOLDS = 5  # of a cross-validation

SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(["dev", "val", "valid", "validation"], "dev")

SAME_AS_TRAIN = "--dev is the training data, so its score would say nothing. Give other data, or leave out --dev."
_USUAL_GROUP = "speaker"
_MIXED = object()  # the stratum of a group whose items are in several
_LARGEST_DEV_GROUP = 0.25  # as a share of all items
_CHANCE = 0.1  # the share of a given dev split that may seem learned, beyond the filter's own errors


log = logging.getLogger(__name__)


class HasSplit(Protocol):
    @property
    def split(self) -> str: ...


Item = TypeVar("Item", bound=HasSplit)


@dataclass(frozen=True)
class Split(Generic[Item]):
    train: list[Item]
    dev: list[Item]
    is_new: np.ndarray  # for each item of `train`, whether the --from model never learned it
    learned: SeenExamples  # by that model and by this one


def parse_split(name: str, place: str) -> str:
    if (split := SPLITS.get(name.strip().lower())) is None:
        raise InputError(f"{place}: the split is {name!r}. Use train, dev or test.")
    return split


def splits_in(table: Table) -> list[str]:
    """Return each row's split, which is `train` if the table has no such column."""
    columns = table.find("split")
    if not columns:
        return ["train"] * len(table.rows)
    return list(map(parse_split, table.texts(columns[0]), table.places))


def groups_in(table: Table, given: str | None) -> list[str | None]:
    """Return each row's group, from `--group-column` or a `speaker` column."""
    if given is not None and given.lower() == "none":
        return [None] * len(table.rows)
    column = table.chosen(given, "--group-column")
    columns = table.find(_USUAL_GROUP) if column is None else [column]
    if not columns:
        return [None] * len(table.rows)
    return [name.strip() or None for name in table.texts(columns[0])]


def split_columns(table: Table, group_column: str | None) -> list[int]:
    """Return the columns that say where a row belongs, and so are neither input nor target."""
    columns = table.find("split", _USUAL_GROUP, group_column)
    if group_column and group_column.isdecimal() and not table.find(group_column):
        columns.append(int(group_column) - 1)
    return columns


def examples_in(
    table: Table, inputs: Iterable[Input], targets: Iterable[Target], group_column: str | None
) -> list[Example[Input, Target]]:
    """Return an example for each row, with the row's split, group and place."""
    groups = groups_in(table, group_column)
    return list(map(Example, inputs, targets, repeat(1.0), splits_in(table), groups, table.places))


def marked_test(items: list[Item], unit: str) -> list[Item]:
    """Return the items marked `test`, or else those marked `dev`, or else all of them."""
    for split in ("test", "dev"):
        marked = [item for item in items if item.split == split]
        if 0 < len(marked) < len(items):
            log.info("Scoring the %s %s marked `%s`, out of %s.", f"{len(marked):,}", unit, split, f"{len(items):,}")
            return marked
    return items


def given_dev(given: list[Item]) -> list[Item]:
    """Return the items of --dev that are marked `dev`, or all of them if it is not split."""
    wanted = dev_part({item.split for item in given})
    return [item for item in given if item.split == wanted]


def dev_part(splits: set[str]) -> str:
    """Return which of the splits that came with --dev is meant."""
    if splits == {"train", "test"}:
        raise InputError("--dev has `train` and `test` parts, but none for `dev`. Mark one, or leave out --dev.")
    return next((split for split in ("dev", "test") if split in splits), "train")


def as_marked(items: list[Item], given: list[Item] | None, name: str) -> tuple[list[Item], list[Item]]:
    """Return what is marked `train`; and what was `given` with --dev, or else what is marked `dev`."""
    train = [item for item in items if item.split == "train"]
    if not train:
        raise InputError(f"{name}: everything is marked `dev` or `test`. Mark some as `train`.")
    if given is not None:
        return train, given_dev(given)
    return train, [item for item in items if item.split == "dev"]


def train_and_dev(
    train: list[Item],
    dev: list[Item],
    key: Callable[[Item], Hashable],
    choose: Callable[[list[Item], list[Hashable]], np.ndarray],
    learned: SeenExamples,
) -> Split[Item]:
    """Settle the split. Without any `dev`, `choose` sets one aside. It never holds what the --from model `learned`.

    Items with equal inputs have an equal `key`. `choose` is given the items and their keys.
    """
    keys = list(map(key, train))
    hashes = hashes_of(keys)
    is_new = ~learned.has(hashes)
    if dev:
        dev_hashes = hashes_of(map(key, dev))
        if np.array_equal(dev_hashes, hashes):
            raise InputError(SAME_AS_TRAIN)
        dev = list(compress(dev, unlearned(dev_hashes, learned)))
        return Split(train, dev, is_new, learned.adding(hashes))
    chosen = choose(train, keys)
    in_dev = chosen & is_new
    if not is_representative(in_dev.sum(), chosen.sum()):
        in_dev[:] = False
    in_train = ~in_dev
    return Split(
        train=list(compress(train, in_train)),
        dev=list(compress(train, in_dev)),
        is_new=is_new[in_train],
        learned=learned.adding(hashes[in_train]),
    )


def unlearned(hashes: np.ndarray, learned: SeenExamples) -> np.ndarray:
    """Return which items of a dev split that the user gave can score the model. As a rule they all can."""
    is_learned = learned.has(hashes)
    sampling_error = 1 / len(hashes) ** 0.5
    could_be_chance = is_learned.mean() <= learned.false_share + _CHANCE + sampling_error
    if could_be_chance and not is_learned.all():
        return np.ones(len(hashes), bool)
    if learned.false_share == 1:  # Nothing is known, so the user's word counts.
        return np.ones(len(hashes), bool)
    log.warning(
        "The --from model learned %d of the %d dev items, so those are not scored.", is_learned.sum(), len(hashes)
    )
    return ~is_learned


def is_representative(new: int, chosen: int) -> bool:
    """Return whether the items that the --from model never learned can stand for all that were chosen for dev.

    Were they a small part, the weights would be chosen for the new data alone, and the old would be forgotten.
    """
    is_enough = new >= chosen / 2
    if not is_enough:
        log.info("The --from model may have learned much of this data, so none of it can give a score. Give --dev.")
    return is_enough


def choose_dev(
    inputs: Sequence[Hashable],
    strata: Sequence[Hashable] | None = None,
    groups: Sequence[Hashable | None] | None = None,
    least: int = LEAST_DEV,
    most: int = MOST_DEV,
) -> np.ndarray:
    """Return which items go to dev: the same share of each stratum, with equal inputs and groups whole.

    If they would have under `least` distinct inputs, none goes. The choice ignores `--seed`, so that runs with
    different seeds are scored on the same items.
    """
    if strata is None:
        strata = [0] * len(inputs)
    if groups is None or all(group is None for group in groups):
        in_dev = _draw_clusters(inputs, strata, most, is_grouped=False)
    else:
        in_dev = _draw_clusters(_linked(inputs, groups), strata, most, is_grouped=True)
        if not in_dev.any():
            in_dev = choose_dev(inputs, strata, None, least, most)
            if in_dev.any():
                log.warning("The groups are too few to set one aside, so the dev score says nothing about new ones.")
    distinct_inputs = set(compress(inputs, in_dev))
    return in_dev if len(distinct_inputs) >= least else np.zeros(len(inputs), bool)


def _draw_clusters(clusters: Sequence[Hashable], strata: Sequence[Hashable], most: int, is_grouped: bool) -> np.ndarray:
    """Return a mask of whole clusters from each stratum. A cluster is the items that must stay on one side."""
    stratum_of: dict[Hashable, Hashable] = {}
    for cluster, stratum in zip(clusters, strata, strict=True):
        is_mixed = is_grouped and stratum_of.get(cluster, stratum) != stratum
        stratum_of[cluster] = _MIXED if is_mixed else stratum
    sizes = Counter(clusters)
    candidates_in = defaultdict(list)
    for cluster, stratum in stratum_of.items():
        if sizes[cluster] <= _LARGEST_DEV_GROUP * len(clusters):
            candidates_in[stratum].append(cluster)

    total = len(clusters) if is_grouped else len(sizes)  # Without groups, copies of an input count once.
    share = min(DEV_SHARE, most / total)
    random = np.random.default_rng(0)
    chosen: set[Hashable] = set()
    for stratum, candidates in candidates_in.items():
        count = round(share * len(candidates))
        if stratum is _MIXED:  # Even a few such groups give one.
            count = max(count, 1)
        chosen.update(candidates[index] for index in random.permutation(len(candidates))[:count])
    return np.array([cluster in chosen for cluster in clusters])


def stratified_folds(strata: np.ndarray) -> np.ndarray:
    """Return a fold for each item, so that every stratum is spread evenly over the folds."""
    folds = np.empty(len(strata), int)
    folds[strata.argsort(kind="stable")] = np.arange(len(strata)) % FOLDS
    return folds


def announce_dev(count: int, unit: str, is_given: bool) -> None:
    if not count:
        log.warning("There is no dev split: all the data is learned, and the last weights are kept.")
    elif not is_given:
        log.info("%s other %s are the dev split.", f"{count:,}", unit)


def warn_if_little(count: float, least: int, unit: str) -> None:
    """Warn of a `count` under `least`, which is about where the task's models start to be of use on new inputs."""
    if count < least:
        log.warning("%s %s is too little for a useful model. Give %s or more.", f"{count:,.0f}", unit, f"{least:,}")


def _linked(inputs: Sequence[Hashable], groups: Sequence[Hashable | None]) -> list[int]:
    """Return a number for each item, shared by all those that an equal input or a group links it to (union-find)."""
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
