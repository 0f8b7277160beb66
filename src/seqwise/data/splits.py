"""Which items train, which choose the weights, and which are kept for testing."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, repeat
from typing import Generic, Protocol, TypeVar

import numpy as np

from seqwise.data.examples import Example, Input, Target
from seqwise.data.learned import Learned, hashes_of
from seqwise.errors import InputError
from seqwise.io.tables.table import Table

DEV_SHARE = 0.1
MOST_DEV = 3000
LEAST_DEV = 30  # Fewer items would choose weights by luck.

SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(["dev", "val", "valid", "validation"], "dev")

SAME_AS_TRAIN = "--dev is the training data, so its score would say nothing. Give other data, or leave out --dev."
_USUAL_GROUP = "speaker"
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
    learned: Learned  # by that model and by this one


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


def split_columns(table: Table, group_column: str | None) -> list[int]:
    """Return the columns that say where a row belongs, and so are neither input nor target."""
    columns = table.find("split", _USUAL_GROUP, group_column)
    is_numbered = group_column is not None and group_column.isdecimal() and not table.find(group_column)
    if group_column and is_numbered:
        columns.append(int(group_column) - 1)
    return columns


def examples_in(
    table: Table, inputs: Iterable[Input], targets: Iterable[Target], group_column: str | None
) -> list[Example[Input, Target]]:
    """Return an example for each row, with the row's split, group and place."""
    groups = groups_in(table, group_column)
    return list(map(Example, inputs, targets, repeat(1.0), splits_in(table), groups, table.places))


def marked_test(items: list[Item], unit: str) -> list[Item]:
    """The items marked `test`, or else those marked `dev`, or else all of them."""
    for split in ("test", "dev"):
        marked = [item for item in items if item.split == split]
        if 0 < len(marked) < len(items):
            log.info("Scoring the %s %s marked `%s`, out of %s.", f"{len(marked):,}", unit, split, f"{len(items):,}")
            return marked
    return items


def given_dev(given: list[Item]) -> list[Item]:
    """Of what came with --dev, the items marked `dev`, or all of them if it is not split."""
    wanted = dev_part({item.split for item in given})
    return [item for item in given if item.split == wanted]


def dev_part(splits: set[str]) -> str:
    """Which of the splits that came with --dev is meant."""
    if splits == {"train", "test"}:
        raise InputError("--dev has `train` and `test` parts, but none for `dev`. Mark one, or leave out --dev.")
    return next((split for split in ("dev", "test") if split in splits), "train")


def as_marked(items: list[Item], given: list[Item] | None, name: str) -> tuple[list[Item], list[Item]]:
    """What is marked `train`; and what was `given` with --dev, or else what is marked `dev`."""
    train, dev = ([item for item in items if item.split == split] for split in ("train", "dev"))
    if not train:
        raise InputError(f"{name}: everything is marked `dev` or `test`. Mark some as `train`.")
    return train, dev if given is None else given_dev(given)


def train_and_dev(
    train: list[Item],
    dev: list[Item],
    key: Callable[[Item], Hashable],
    choose: Callable[[list[Item], list[Hashable]], np.ndarray],
    learned: Learned,
) -> Split[Item]:
    """Without a marked `dev`, `choose` sets one aside. Dev never holds what the --from model has `learned`.

    Items with equal inputs have an equal `key`. `choose` is given the items and their keys.
    """
    keys = list(map(key, train))
    hashes = hashes_of(keys)
    is_new = ~learned.has(hashes)
    if dev:
        dev_hashes = hashes_of(map(key, dev))
        if np.array_equal(dev_hashes, hashes):
            raise InputError(SAME_AS_TRAIN)
        return Split(train, list(compress(dev, unlearned(dev_hashes, learned))), is_new, learned.adding(hashes))
    chosen = choose(train, keys)
    in_dev = chosen & is_new
    if not is_representative(in_dev.sum(), chosen.sum()):
        in_dev[:] = False
    return Split(
        list(compress(train, ~in_dev)), list(compress(train, in_dev)), is_new[~in_dev], learned.adding(hashes[~in_dev])
    )


def unlearned(hashes: np.ndarray, learned: Learned) -> np.ndarray:
    """Which items of a dev split that the user gave can score the model. As a rule they all can."""
    is_learned = learned.has(hashes)
    if is_learned.mean() <= learned.false_share + _CHANCE + 1 / len(hashes) ** 0.5 and not is_learned.all():
        return np.ones(len(hashes), bool)
    if learned.false_share == 1:  # Nothing is known, so the user's word counts.
        return np.ones(len(hashes), bool)
    log.warning(
        "The --from model learned %d of the %d dev items, so those are not scored.", is_learned.sum(), len(hashes)
    )
    return ~is_learned


def is_representative(new: int, chosen: int) -> bool:
    """Whether the items that the --from model never learned can stand for all that were chosen for dev.

    Were they a small part, the weights would be chosen for the new data alone, and the old would be forgotten.
    """
    if new < chosen / 2:
        log.info("The --from model may have learned much of this data, so none of it can give a score. Give --dev.")
    return new >= chosen / 2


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
    tokenizer = _linked(inputs, groups) if groups and is_grouped else inputs
    sizes = Counter(tokenizer)
    stratum_of: dict[Hashable, Hashable] = {}
    for unit, stratum in zip(tokenizer, [0] * len(tokenizer) if strata is None else strata, strict=True):
        stratum_of[unit] = None if is_grouped and stratum_of.get(unit, stratum) != stratum else stratum
    members = defaultdict(list)
    for unit, stratum in stratum_of.items():
        if sizes[unit] <= _LARGEST_DEV_GROUP * len(tokenizer):
            members[stratum].append(unit)
    share = min(DEV_SHARE, most / (len(tokenizer) if is_grouped else len(sizes)))
    random = np.random.default_rng(0)
    chosen = set()
    for stratum, candidates in members.items():
        count = max(round(share * len(candidates)), is_grouped and stratum is None)
        chosen |= {candidates[index] for index in random.permutation(len(candidates))[:count]}
    in_dev = np.array([unit in chosen for unit in tokenizer])
    if len(set(compress(inputs, in_dev))) >= least:
        return in_dev
    if is_grouped and not in_dev.any() and (in_dev := choose_dev(inputs, strata, None, least, most)).any():
        log.warning("The groups are too few to set one aside, so the dev score says nothing about new ones.")
        return in_dev
    return np.zeros(len(inputs), bool)


def announce_dev(count: int, unit: str, is_given: bool) -> None:
    if not count:
        log.warning("There is no dev split: all the data is learned, and the last weights are kept.")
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
