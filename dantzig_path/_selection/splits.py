"""The training and the test rows of a cross-validation."""

from typing import NamedTuple

import numpy as np

from .._crossovers import MOST_KEPT_FOLDS
from .._typing import Ints


class Split(NamedTuple):
    test: Ints
    train: Ints | None  # None for all other rows, which keeps leave-one-out's memory linear
    train_share: float  # of the total weight
    test_share: float

    def training_rows(self, n: int) -> Ints:
        return np.delete(np.arange(n), self.test) if self.train is None else self.train


def partition(splits: list[Split], n: int) -> list[Ints]:
    """The test rows of a few splits that hold out each row exactly once, or else none."""
    tests = [split.test for split in splits]
    once = (np.bincount(np.concatenate(tests), minlength=n) == 1).all()
    return tests if once and len(tests) <= MOST_KEPT_FOLDS else []
