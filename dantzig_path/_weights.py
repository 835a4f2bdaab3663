"""How many observations a set of sample weights stands for."""

from typing import Literal, NamedTuple, TypeAlias

from ._sample import Sample, fetch

WeightKind: TypeAlias = Literal["auto", "counts", "relative"]
LARGEST_MEAN_COUNT = 10


class Observations(NamedTuple):
    n: float
    unit: float  # the weight of one of them


def observations(sample: Sample, kind: WeightKind, needed: bool = True) -> Observations:
    """Counts stand for their sum, and relative weights for Kish's (sum w)^2 / sum w^2.

    If n is not `needed`, ambiguous weights get the smaller answer instead of an error.
    """
    if (weights := sample.weights) is None:
        return Observations(len(sample.y), 1)
    total = weights.sum()
    summary = total, ((weights / total) ** 2).sum(), (weights > 0).sum(), (weights % 1 == 0).all()
    total, concentration, rows, whole = map(float, fetch(*summary))
    if kind == "auto" and whole and total > LARGEST_MEAN_COUNT * rows:
        if needed:
            raise ValueError(
                f"sample_weight holds whole numbers with a mean of {total / rows:.4g}, which "
                'leaves the number of observations open. Pass weight_kind="counts" if a weight '
                'of k stands for k identical observations, or weight_kind="relative" if only '
                "their ratios matter, as with survey weights."
            )
    elif kind == "counts" or (kind == "auto" and whole):
        if total < 2 < rows:
            raise ValueError(
                f'sample_weight sums to {total:g}, which weight_kind="counts" takes for the '
                "number of observations"
            )
        return Observations(total, 1)
    return Observations(1 / concentration, total * concentration)
