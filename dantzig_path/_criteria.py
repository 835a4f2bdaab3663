"""Information criteria along a path. docs/selection.md has the formulas."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import gammaln

from ._model import BATCH, Finish, Model, middle
from ._path import Path
from ._sample import Sample
from ._scaling import ROUNDING
from ._types import Floats

Criterion: TypeAlias = Literal["aic", "aicc", "bic"]


class Scores(NamedTuple):
    r: Floats  # decreasing
    values: Floats  # inf where a model is too large to be judged


def score_path(
    path: Path,
    sample: Sample,
    finish: Finish,
    criterion: Criterion,
    multiplicity: float | None,
    candidates: int,
) -> Scores:
    """Score each r at which the criterion can be least. `candidates` counts penalised features."""
    record, model = path._record, Model(path, sample, finish)
    rows = model.compress(sample)
    if finish.refit == "gauss":  # the fit is constant between breaks
        batches = (path.r[i : i + BATCH + 1] for i in range(0, len(path.r), BATCH))
        inside = np.concatenate([middle(model.breaks(knots)) for knots in batches])
    else:
        inside = model.curve(rows).minimizers(finish.jumps)
    r = np.union1d(path.r, inside.clip(path.r[-1], path.r[0]))[::-1]

    n, sizes = record.total_weight, model.sizes(r)
    forced = sizes[0]
    k = sizes + path.fit_intercept + 1  # the variance counts too
    wide = candidates + k[0] + 1 >= n  # the full model would be saturated, or nearly
    allowed = (k + 1 < n if criterion == "aicc" else k <= n) & ((2 * sizes <= n) | (not wide))
    k, chosen = k[allowed], np.maximum(sizes[allowed] - forced, 0)

    floor = max(ROUNDING * record.total_squares, np.finfo(np.float64).tiny)
    values = n * np.log(np.maximum(model.squared_errors(rows, r[allowed]), floor) / n)
    values += k * (np.log(n) if criterion == "bic" else 2)
    if criterion == "aicc":
        values += 2 * k * (k + 1) / (n - k - 1)
    pool = np.maximum(candidates, chosen)
    subsets = gammaln(pool + 1) - gammaln(chosen + 1) - gammaln(pool - chosen + 1)
    values += 2 * (wide if multiplicity is None else multiplicity) * subsets

    scores = np.full(len(r), np.inf)
    scores[allowed] = values
    return Scores(r, scores)
