"""From what users pass to a record for each response: a path, or with `one_r` its end."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._data.gram import GramOperator, read_gram, read_right_sides
from .._data.operators import read_operator
from .._data.read import per_response, read_penalty_factor
from .._data.sample import Sample
from .._params import Options
from .._result.record import Record
from .._runtime.parallel import count_threads, map_responses
from .._runtime.progress import Progress
from .._typing import Data, Floats, Names, ShowProgress
from .driver import Tracer
from .gram import PreparedGram
from .pools import GramPool, dense_pool, operator_pools
from .prepared import Dense, Prepared, prepare
from .routes import largest_working_set, route_of_path
from .working_set import Pool, solve_on_working_set


class Solved(NamedTuple):
    records: list[Record]
    single: bool  # users get one result, not a list
    options: list[Options]  # of each record


def start_tracer(
    prepared: Prepared,
    options: Options,
    penalty_factor: Floats | None,
    threads: int = 1,
) -> Tracer:
    """For one response. A path keeps its weights, unless they are on a cluster."""
    weights = prepared.sample.weights
    local = weights if isinstance(weights, np.ndarray) else None
    return Tracer(prepared.problem(), options, penalty_factor, local, threads, reported=True)


def solve_data(
    X: Data,
    y: Data,
    options: Options,
    weights: Data,
    penalty_factor: Data,
    column_norms: Data,
    show: ShowProgress,
    n_jobs: int | None,
    r: Data = None,
) -> Solved:
    with Progress(show, "knots") as job:
        sample = Sample.read(read_operator(X, "X", column_norms) or X, y, weights)
        factor = read_penalty_factor(penalty_factor, sample.shape[1], sample.names)
        centre, count = bool(options.fit_intercept), sample.Y.shape[1]
        each = _options_of_each(options, r, count, sample.response_names)

        def run(function: Callable[..., Any], sources: Sequence[Any], some: Sequence[int]) -> Any:
            return map_responses(
                function, [(sources[k], each[k], factor) for k in some], n_jobs, job
            )

        if sample.layout == "operator":
            pools = operator_pools(sample, centre, options.variant)
            return Solved(run(_on_pool, pools, range(count)), count == 1, each)
        route, prepared = route_of_path(sample), None
        records: list[Any] = [None] * count
        if options.one_r and largest_working_set(sample):
            prepared = prepare(sample, centre, "dense")
            records = run(_on_working_set, prepared.responses(), range(count))
        if rest := [k for k in range(count) if records[k] is None]:
            prepared = prepared if prepared and route == "dense" else prepare(sample, centre, route)
            job.done = count - len(rest)
            found = iter(run(_on_all_columns, prepared.responses(), rest))
            records = [record or next(found) for record in records]
        return Solved(records, count == 1, each)


def solve_gram(
    G: Data,
    c: Data,
    options: Options,
    penalty_factor: Data,
    column_norms: Data,
    show: ShowProgress,
    n_jobs: int | None,
    r: Data = None,
) -> Solved:
    with Progress(show, "knots") as job:
        gram = read_gram(read_operator(G, "G", column_norms) or G, options.variant)
        sides, single = read_right_sides(c, gram)
        factor = read_penalty_factor(penalty_factor, len(gram.norms), gram.names)
        each = _options_of_each(options, r, len(sides), None)
        pairs = zip(sides, each, strict=True)
        if isinstance(gram, GramOperator):
            pools = [(GramPool(gram, side, own.variant), own, factor) for side, own in pairs]
            return Solved(map_responses(_on_pool, pools, n_jobs, job), single, each)
        many_short_paths = (options.limited or options.one_r) and not single
        prepared = PreparedGram(gram, "gram" if many_short_paths else "factor")
        tasks = [(prepared, side, own, factor) for side, own in pairs]
        return Solved(map_responses(_on_gram, tasks, n_jobs, job), single, each)


def _options_of_each(options: Options, r: Data, count: int, names: Names) -> list[Options]:
    if not options.one_r:
        return [options] * count
    values = per_response("r", r, False, count, names)
    return [Options(options.variant, options.fit_intercept, own, one_r=True) for own in values]


def _on_pool(
    pool: Pool, options: Options, factor: Floats | None, n_jobs: int | None, _: object
) -> Record:
    record = solve_on_working_set(pool, options, factor, count_threads(n_jobs))
    assert record is not None
    return record


def _on_working_set(
    prepared: Dense, options: Options, factor: Floats | None, n_jobs: int | None, _: object
) -> Record | None:
    pool, most = dense_pool(prepared), largest_working_set(prepared.sample)
    record = solve_on_working_set(pool, options, factor, count_threads(n_jobs), most)
    # What needs more than float64 is sensitive even to the rounding in the set's own columns.
    plain = record and record.stats and "double-double" not in record.stats.arithmetic
    return record if record and plain and record.status != "inaccurate" else None


def _on_all_columns(
    prepared: Prepared, options: Options, factor: Floats | None, n_jobs: int | None, _: object
) -> Record:
    return start_tracer(prepared, options, factor, count_threads(n_jobs)).extend()


def _on_gram(
    prepared: PreparedGram,
    c: Floats,
    options: Options,
    factor: Floats | None,
    n_jobs: int | None,
    _: object,
) -> Record:
    threads = count_threads(n_jobs)
    return Tracer(prepared.problem(c), options, factor, threads=threads, reported=True).extend()
