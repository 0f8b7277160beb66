"""Set a dev split aside when the user gives none."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

DEV_SHARE = 0.1
MOST_DEV = 3000
LEAST_DEV = 30  # Fewer items would choose weights by luck.


def choose_dev(groups: Sequence[Hashable], strata: Sequence[Hashable]) -> np.ndarray:
    """Which items go to dev: the same share of each stratum, and every group whole. None, if there are too few.

    The choice ignores `--seed`, so that runs with different seeds are scored on the same items.
    """
    stratum_of = dict(zip(groups, strata, strict=True))
    members = defaultdict(list)
    for group, stratum in stratum_of.items():
        members[stratum].append(group)
    share = min(DEV_SHARE, MOST_DEV / len(stratum_of))
    random = np.random.default_rng(0)
    chosen = {
        candidates[index]
        for candidates in members.values()
        for index in random.permutation(len(candidates))[: round(share * len(candidates))]
    }
    return np.array([len(chosen) >= LEAST_DEV and group in chosen for group in groups])
