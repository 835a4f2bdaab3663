"""Each safeguard of the pivot loop meets the fault that it guards against."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from truth import regression

from dantzig_path._data.gram import unit_gram

X, y = regression(30, 8)


@pytest.fixture
def on_gram(probe, prepare, start):
    """A core on G and c, as the user gives them."""

    def on_gram(G, c, size=0, **options):
        design = probe.GramDesign(unit_gram(G, ones := np.ones(len(c))))
        problem = (
            prepare("Tall", X, y)
            .problem()
            ._replace(
                design=design,
                response=probe.Response(design, np.array(c, float), np.nan),
                **{"norms": ones, "means": ones, "factored": None, "from_gram": True},
            )
        )
        return start(problem, size, **options)

    return on_gram


def test_ties_are_broken_at_random_while_neither_side_moves(probe, on_gram):
    core = on_gram(np.eye(3), [3, 2, 1])
    assert [len(probe.count_motionless_pivot(core)) for _ in range(30)] == [0] * 20 + [2] * 10
    rates = np.linspace(1, 2, 10)
    assert probe.chosen_among_ties(core, rates, 0) == 9
    assert len({probe.chosen_among_ties(core, rates, seed) for seed in range(1, 60)}) > 5


def test_a_run_that_only_stalls_is_given_up(probe, on_gram):
    core = on_gram(np.eye(2), [1, 2])
    for _ in range(1200):
        probe.count_motionless_pivot(core)
    assert core.status == "stalled"


@pytest.mark.parametrize("primal", [True, False])
def test_the_final_audit_drops_a_knot_with_spoilt_values(probe, prepare, start, primal):
    core = start(prepare("Dense", X, y).problem(), size=3)
    knots = core.knots
    probe.scale_values(core, primal, 1 + 1e-7)
    core.run(core.r, 99, probe.ALONE)
    assert (core.status, core.knots) == ("failed audit", knots - 1)


def test_a_dual_event_that_rounding_explains_does_not_block(probe, on_gram):
    """Column 1 is minus column 0. Column 3, five times 0 less 2, sees their sum as not quite 0."""
    columns = np.array([[1, 0], [-1, 0], [0.98, (1 - 0.98**2) ** 0.5], [0.1, -(0.99**0.5)]])
    for error, blocks in ((1e-14, False), (-1e-14, False), (1e-6, True)):
        G = columns @ columns.T
        G[1, 3] = G[3, 1] = G[1, 3] + error
        core = on_gram(G, [1, 0, 0.999, 0.005])
        probe.pivot(core), probe.pivot(core)
        assert (probe.dual_event_after(core, 1, 1) is not None) == blocks


def test_a_coefficient_that_leaves_without_a_step_is_zero_at_that_knot(probe, on_gram):
    core = on_gram(np.eye(3), [3, 3 - 2**-36, 1], size=1)
    assert core.arrays()["coefs"].tolist() == [2**-36]
    probe.reverse_sign(core, 0)
    probe.pivot(core)
    assert (core.knots, core.arrays()["coefs"].tolist()) == (2, [0])


def test_an_update_takes_the_refined_ray_if_the_inverse_is_far_off(probe, prepare, start):
    for factor, replaced in ((1 + 1e-9, False), (1.5, True)):
        core = start(prepare("Dense", X, y).problem(), size=3)
        column = np.setdiff1d(range(8), probe.members(core, False)[0])[0]
        used, refined = probe.rays_after_spoiling(core, column, factor)
        assert np.array_equal(used, refined) == replaced


def test_a_small_pivot_is_confirmed_with_a_refined_ray(probe, prepare, start):
    """An inverse that is off by 1e-8 makes a dependent column seem to add a dimension."""
    A = np.c_[X[:, :3], X[:, :3] @ [1e-3, 1e-3, -1]]
    core = start(prepare("Dense", A, y).problem(), lasso=True)
    while len(support := probe.members(core, True)[0]) < 3:
        probe.pivot(core)
    probe.scale_inverse(core, 1 + 1e-8)
    assert not probe.is_independent(core, np.setdiff1d(range(4), support)[0])


def test_a_spoilt_inverse_is_refined_or_inverted_afresh(probe, prepare, start):
    problem = prepare("Dense", *regression(30, 50)).problem()
    expected = start(problem, size=99).arrays()
    for factor, reinversions in ((1 + 1e-6, 0), (-3, 1)):
        core = start(problem, size=5)
        probe.scale_inverse(core, factor)
        core.run(0, 99, probe.ALONE)
        assert core.counts()[2] > 1 and core.counts()[3] >= reinversions
        assert_allclose(core.arrays()["r"], expected["r"], rtol=1e-8)
        assert_array_equal(core.arrays()["starts"], expected["starts"])
