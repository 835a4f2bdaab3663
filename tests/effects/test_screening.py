import io
from itertools import combinations, product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from scipy.linalg import hadamard
from scipy.special import beta

from dantzig_path import screen_effects

GENERATOR = [1, 1, -1, 1, 1, 1, -1, -1, -1, 1, -1]
PB12 = np.vstack([*(np.roll(GENERATOR, shift) for shift in range(11)), [-1] * 11])


def factorial(count, levels=(-1, 1)):
    return np.array(list(product(levels, repeat=count)))


def enumerated(mains, y):
    """The manual's posterior, one model at a time. Keys of `mains` are (factor, name)."""
    n, mains = len(y), {key: x - x.mean() for key, x in mains.items()}
    terms = {name: ({f}, x) for (f, name), x in mains.items()}
    for (f, a), (g, b) in combinations(mains, 2):
        if f != g and "^" not in a + b:
            terms[f"{a}:{b}"] = ({f, g}, mains[f, a] * mains[g, b])
    weights, g = {}, n * 4.0 ** np.arange(7)
    for k in range(max(n - 3 if len(terms) < n else 0, n // 2 + 2)):
        for model in combinations(terms, k):
            X = np.array([np.ones(n), *(terms[name][1] for name in model)]).T
            if np.linalg.matrix_rank(X) <= k:
                continue
            left = np.var(y - X @ np.linalg.lstsq(X, y, rcond=None)[0]) / np.var(y)
            evidence = np.mean((1 + g) ** ((n - 1 - k) / 2) * (1 + g * left) ** ((1 - n) / 2))
            active = {f for f, name in mains if name in model}
            classes = {t: len(terms[t][0] & active) if ":" in t else "main" for t in terms}
            parts = []
            for kind, rate in (("main", 0.41), (2, 0.33), (1, 0.045), (0, 0.0048)):
                N, u = ([classes[t] for t in some].count(kind) for some in (terms, model))
                parts.append((b := 1 / rate - 1) * beta(u + 1, N - u + b))
            plain = all(":" not in name for name in model)
            weights[model] = evidence * parts[0] * (np.prod(parts[1:]) + plain) / 2
    nothing = weights.pop(())
    total = sum(weights.values())
    chances = {model: weight / total for model, weight in weights.items()}
    return nothing / (nothing + total), chances, {name: fs for name, (fs, _) in terms.items()}


@pytest.mark.parametrize(("width", "tolerance"), [(None, 1e-9), (30, 0.01)])
@pytest.mark.parametrize("name", ["orthogonal", "aliased", "three levels", "unbalanced"])
def test_it_equals_full_enumeration(rng, name, width, tolerance):
    design = {
        "orthogonal": PB12[:, :4],
        "aliased": np.column_stack((factorial(3), factorial(3).prod(axis=1))),
        "three levels": np.column_stack((PB12[:, :2], [-1, 0, 1] * 4)),
        "unbalanced": PB12[2:, :4],
    }[name]
    y = design[:, 0] * (1.5 + design[:, 1]) + rng.standard_normal(len(design))
    mains = {(f, f): x for f, x in zip("ABCD", design.T, strict=False)}
    if name == "three levels":
        mains["C", "C^2"] = design[:, 2] ** 2
    nothing, chances, factors_of = enumerated(mains, y)
    result = screen_effects(design, y, search_width=width)

    def chance(holds):
        return pytest.approx(sum(p for m, p in chances.items() if holds(set(m))), abs=tolerance)

    def effects(model):
        return {e for e in result.effect_probabilities if model & set(e.split(" = "))}

    assert result.p_nothing == pytest.approx(nothing, abs=tolerance)
    for effect, p in result.effect_probabilities.items():
        assert p == chance(lambda model, effect=effect: effect in effects(model))
    for f, p in result.factor_probabilities.items():
        assert p == chance(lambda model, f=f: any(f in factors_of[term] for term in model))
    for fit in (*result.models[:3], result.main_effects_model):
        assert fit.probability == chance(lambda m, fit=fit: effects(m) == set(fit.estimates))
    plain = max((m for m in chances if ":" not in "".join(m)), key=chances.get)
    assert set(result.main_effects_model.estimates) == set(plain)
    assert result.models[0].probability >= max(chances.values()) - tolerance


@pytest.mark.parametrize(
    ("name", "columns", "interactions", "published"),
    [
        ("cast_fatigue", range(7), "auto", {"F", "F:G"}),
        ("compound_extraction", range(8), "auto", {"C", "D", "A:D"}),
        ("blood_glucose", [0, *range(1, 14, 2)], "all", {"B", "B:H^2", "B^2:H^2"}),
    ],
)
def test_the_published_effects_in_any_order_and_units(
    real, rng, name, columns, interactions, published
):
    X, y = real(name)["X"], real(name)["y"]
    table = pd.DataFrame(X[:, list(columns)], columns=list("ABCDEFGH")[: len(columns)])
    result = screen_effects(table, y, interactions)
    assert set(result.candidates) == published
    assert repr(screen_effects(table, y, interactions)) == repr(result)
    rows = rng.permutation(len(y))
    other = screen_effects(100 - 7 * table.iloc[rows, ::-1], 1e9 + 1e3 * y[rows], interactions)
    assert other.p_nothing == pytest.approx(result.p_nothing, abs=0.005)
    assert other.factor_probabilities == pytest.approx(result.factor_probabilities, abs=0.01)


@pytest.mark.parametrize("size", [3, 30])
def test_four_main_effects_in_twelve_runs_are_found(rng, size):
    found = []
    for _ in range(40):
        active = rng.choice(7, 4, replace=False)
        y = PB12[:, active] @ rng.choice([-size, size], 4) + rng.standard_normal(12)
        found += np.isin(
            np.array(list("ABCDEFG"))[active], screen_effects(PB12[:, :7], y).candidates
        ).tolist()
    assert np.mean(found) >= 0.98


def test_noise_is_seldom_taken_for_evidence(rng):
    chances = [screen_effects(PB12[:, :7], rng.standard_normal(12)).p_nothing for _ in range(40)]
    assert np.median(chances) > 0.5
    assert np.mean(np.less(chances, 0.05)) <= 0.05


@pytest.mark.parametrize(("shape", "count"), [((30, 50), 9), ((160, 250), 45)])
def test_the_paths_propose_what_a_narrow_search_misses(rng, shape, count):
    found = []
    for _ in range(draws := 800 // shape[0]):
        design = rng.choice([-1, 1], shape)
        y = design[:, :count] @ rng.choice([-30, 30], count) + rng.standard_normal(len(design))
        result = screen_effects(dict(enumerate(design.T)), y, search_width=1)
        found.append(set(result.candidates) >= set(map(str, range(count))))
    assert sum(found) >= 0.8 * draws


def test_the_estimates_are_those_of_least_squares_on_coded_factors(rng):
    a, b, c = (coded := factorial(3, (-1, 0, 1))).T
    y = 50 + 4 * a - 6 * b**2 + 3 * a * c + rng.normal(0, 0.3, 27)
    models = screen_effects([150, 2, 1e-3] + coded * [25, 1, 1e-4], y).models
    best = next(model for model in models if list(model.estimates) == ["A", "B^2", "A:C"])
    fit = sm.OLS(y, sm.add_constant(np.column_stack((a, b**2, a * c)))).fit()
    assert list(best.estimates.values()) == pytest.approx(fit.params[1:])
    assert best.r2 == pytest.approx(fit.rsquared)


def test_a_quadratic_term_is_orthogonal_to_the_linear_one(rng):
    x = np.array([1, 2, 10] * 4)
    result = screen_effects({"dose": x}, (x - 5.0) ** 2 + rng.normal(0, 0.1, 12))
    assert result.coding == {"dose": {1: -1, 2: pytest.approx(-7 / 9), 10: 1}}
    slope = np.polyfit((x - 5.5) / 4.5, (x - 5.0) ** 2, 1)[0]
    assert result.models[0].estimates == pytest.approx({"dose": slope, "dose^2": 4.5**2}, abs=0.3)


@pytest.mark.parametrize(
    ("low", "high"),
    [
        *((0, 1), (False, True), (-20.5, -3.0), ("9", "10"), ("-1", "+1")),
        *(
            ("low", "high"),
            ("Low", "HIGH"),
            ("\N{MINUS SIGN}1", "+1"),
            ("5%", "10%"),
            ("-", "+"),
            ("L", "H"),
            ("off", "on"),
        ),
    ],
)
@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame, pa.table, "rows"])
def test_two_levels_as_they_are_typed(rng, container, low, high):
    y = 3 * PB12[:, 0] + rng.standard_normal(12)
    columns = {"A": [high if x > 0 else low for x in PB12[:, 0]], "B": PB12[:, 1].tolist()}
    table = list(zip(*columns.values(), strict=True)) if container == "rows" else container(columns)
    result = screen_effects(table, y)
    assert result.coding["A"] == {low: -1, high: 1}
    assert result.models[0] == screen_effects(PB12[:, :2], y).models[0]


def test_a_categorical_keeps_its_order_unless_its_words_have_one(rng):
    labels, y = ["slow", "fast"] * 4, rng.standard_normal(8)
    order = ["stopped", "slow", "fast"]
    for column in (
        pd.Series(categorical := pd.Categorical(labels, order)),
        pl.Series(labels, dtype=pl.Enum(order)),
    ):
        for table in ({"v": column}, column.rename("v").to_frame(), {"v": categorical}):
            assert screen_effects(table, y).coding["v"] == {"slow": -1, "fast": 1}
    table = pd.DataFrame({"v": ["low", "high"] * 4}, dtype="category")
    assert screen_effects(table, y).coding["v"] == {"low": -1, "high": 1}


def test_labels_get_indicators_and_words_get_numbers(rng):
    table = pd.DataFrame(product(["tin", "zinc", "iron"], ["low", "mid", "high"], [0, 1]))
    table.columns = ["metal", "heat", "repeat"]
    y = 5 * (table.metal == "zinc") + 4 * (table.heat == "mid") + rng.normal(0, 0.3, 18)
    result = screen_effects(table[["metal", "heat"]], y)
    assert result.models[0].estimates == pytest.approx({"metal[zinc]": 5, "heat^2": -4}, abs=0.5)
    assert "an indicator for each of iron, tin, zinc" in repr(result)
    assert "low as -1, mid as 0, high as 1" in repr(result)


def test_a_categorical_of_numbers_has_labels_and_spaces_make_no_level(rng):
    batches, y = ["101", "205", "317"] * 4, rng.standard_normal(12)
    for column in (pd.Categorical(map(int, batches)), pl.Series(batches, dtype=pl.Categorical)):
        assert "batch[205]" in screen_effects({"batch": column}, y).effect_probabilities
    assert screen_effects({"metal": ["tin", "zinc", "zinc "] * 4}, y).coding["metal"] == {
        "tin": -1,
        "zinc": 1,
    }


@pytest.mark.parametrize("factors", [8, 11])
def test_more_main_effects_than_half_the_runs(rng, factors):
    y = 10 * PB12[:, :8].sum(axis=1) + rng.standard_normal(12)
    assert set(screen_effects(PB12[:, :factors], y, "none").candidates) >= set("ABCDEFGH")
    assert set(screen_effects(PB12[:, :factors], y).main_effects_model.estimates) >= set("ABCDEFGH")


def test_centre_points_show_curvature_but_not_whose(rng):
    design = np.vstack((factorial(3), np.zeros((4, 3))))
    y = 2 * design[:, 0] - 3 * design[:, 1] ** 2 + rng.normal(0, 0.2, 12)
    result = screen_effects(design, y)
    assert set(result.candidates) == {"A", "A^2 = B^2 = C^2"}
    assert result.aliases == [("A^2", "B^2", "C^2")]


def test_aliases_count_together_with_their_signs(rng):
    a, b, c, d = factorial(4).T
    y = 3 * a + 2 * b + 2 * a * b + rng.normal(0, 0.3, 16)
    result = screen_effects(np.column_stack((a, b, c, d, -a * b * c)), y)
    assert set(result.candidates) == {"A", "B", "A:B = -C:E"}
    assert result.models[0].estimates["A:B = -C:E"] == pytest.approx(2, abs=0.3)
    assert result.factor_probabilities["C"] < 0.3


def test_a_long_chain_of_aliases_is_printed_once_in_full(rng):
    design = hadamard(16)[:, 1:]
    result = screen_effects(design, 5 * design[:, 0] + rng.standard_normal(16))
    assert len(chain := result.candidates[0].split(" = ")) == 8
    assert chain[0] == "A"
    assert repr(result).count(result.candidates[0]) == 1


def test_equal_factors_and_settings_that_differ_by_rounding(rng):
    x = np.array([0.3, 0.1 + 0.2, 1, 1] * 2)
    result = screen_effects({"u": x, "v": x}, rng.standard_normal(8))
    assert result.effect_probabilities == {"u = v": pytest.approx(1)}


@pytest.mark.parametrize(
    ("interactions", "terms"),
    [("none", set()), ("auto", {"A:B"}), ("linear", {"A:B"}), ("all", {"A:B", "A:B^2"})],
)
def test_the_choice_of_interactions(rng, interactions, terms):
    result = screen_effects(list(product([0, 1], [1, 2, 3])), rng.standard_normal(6), interactions)
    assert set(result.effect_probabilities) == {"A", "B", "B^2"} | terms


def test_repeats_do_not_make_a_supersaturated_design_look_large(rng):
    design = np.tile(rng.choice([-1, 1], (14, 16)), (2, 1))
    assert len(screen_effects(design, rng.standard_normal(28)).effect_probabilities) == 16


def test_a_response_without_noise_and_of_any_scale():
    for scale in (1e-200, 1, 1e200):
        best = screen_effects(PB12, scale * (2 * PB12[:, 0] - PB12[:, 0] * PB12[:, 4])).models[0]
        assert best.estimates == pytest.approx({"A": 2 * scale, "A:E": -scale}, 1e-9, abs=0)


def test_the_report_starts_with_the_evidence_and_shows_main_effects_alone(rng):
    noise, names = rng.standard_normal(12), ["<b>", "$x^$", *"CDEFG"]
    table = pd.DataFrame(PB12[:, :7], columns=names)
    assert repr(screen_effects(table, noise)).startswith("There is little or no evidence")
    result = screen_effects(table, PB12[:, 0] * (20 + 9 * PB12[:, 1]) + noise)
    assert repr(result).startswith("There is very strong evidence")
    assert "of main effects alone:\n\nprobability" in repr(result)
    assert "&lt;b&gt;:$x^$" in result._repr_html_()
    assert "<b>" not in result._repr_html_()
    assert "large for so few runs" not in repr(result)
    ax = result.plot(top=1)
    assert [label.get_text() for label in ax.get_yticklabels()] == result.candidates
    assert [bar.get_width() for bar in ax.patches] == [*result.effect_probabilities.values()][:2]
    ax.figure.savefig(io.BytesIO())
    assert len(result.plot(factors=True).patches) == 7


def test_the_report_says_when_the_runs_limit_the_model(rng):
    y = PB12[:, :8] @ 1.8 ** np.arange(8) + rng.normal(0, 0.01, 12)
    assert "large for so few runs" in repr(screen_effects(PB12, y, "none"))


Y = np.arange(12.0) ** 2
RUN = [0, 1] * 6


@pytest.mark.parametrize(
    ("factors", "y", "message"),
    [
        ({"a": [np.nan, *RUN[1:]]}, Y, "'a' has a missing or infinite value, nan, in row 0"),
        ({"a": [*RUN[1:], np.inf]}, Y, "'a' has a missing .* in row 11"),
        ({"a": ["", *"xy" * 5, "x"]}, Y, "'a' has a missing"),
        (pd.DataFrame({"a": [pd.NA, *RUN[1:]]}, dtype="Int64"), Y, "'a' has a missing"),
        (pl.DataFrame({"a": [None, *"xy" * 5, "x"]}), Y, "'a' has a missing"),
        (np.ma.masked_equal(np.eye(12), 1), Y, "'A' has a missing"),
        ({"a": RUN, "b": ["x"] * 12}, Y, "'b' is constant"),
        ({"a": RUN, "b": [1, "1"] * 6}, Y, "'b' is constant"),
        ({"a": RUN, "run": list("abcdefghijkl")}, Y, "'run' has another label in every run"),
        ({"a": RUN, "yield": Y}, Y, "'yield' is y itself"),
        ({"a": RUN, "b": RUN[1:]}, Y, "differ in their number of runs"),
        ({"a": RUN, "b": 3}, Y, "'b' must have one value for each run"),
        (pd.DataFrame(PB12[:, :2], columns=["a", "a"]), Y, "both named 'a'"),
        (dict(zip(["a", "b", "a:b"], PB12.T, strict=False)), Y, "both named 'a:b'"),
        ({"a": [pd.NA, 1] * 6}, Y, "'a' has a missing"),
        ({"a": [pd.NaT, "x", "y"] * 4}, Y, "'a' has a missing"),
        ({"a": pd.Series(RUN)}, pd.Series(Y)[::-1], "in another order"),
        ({}, Y, "no columns"),
        (RUN, Y, "a row for each run"),
        ([[0], [1], [1]], Y[:3], "Too few runs"),
        (hadamard(128)[:, 1:], np.arange(128), 'Too many terms: 127 main .* interactions="none"'),
        (PB12, [np.nan, *Y[1:]], "y has a missing or infinite value in row 0"),
        (PB12, np.full(12, 0.1), "y is constant"),
        (PB12, Y[1:], "each of the 12 runs"),
        (pd.DataFrame(PB12), pd.Series(Y)[::-1], "in another order"),
    ],
)
def test_bad_input_is_refused_with_its_cause(factors, y, message):
    with pytest.raises(ValueError, match=message):
        screen_effects(factors, y)


def test_bad_options_are_refused():
    with pytest.raises(ValueError, match="interactions must be one of"):
        screen_effects(PB12, Y, True)
    with pytest.raises(ValueError, match="search_width must be"):
        screen_effects(PB12, Y, search_width=0)
    with pytest.raises(ValueError, match="Too many terms for search_width=None"):
        screen_effects(PB12, Y, search_width=None)
