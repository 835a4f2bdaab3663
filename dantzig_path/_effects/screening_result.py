"""What `screen_effects` returns: probabilities summed over models, and how they are shown."""

from html import escape
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._params import require_choice, require_number
from .._result.plot import named_rows
from .._result.table import Table
from .._typing import Floats, Ints
from .factors import Factor
from .model_search import Scored, model_keys
from .terms import Terms

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The words for a probability of no effect up to each limit.
EVIDENCE_WORDS = {
    0.01: "very strong",
    0.05: "strong",
    0.25: "moderate",
    0.5: "weak",
    1: "little or no",
}
CANDIDATE = 0.5  # the least probability of one
KEPT_MODELS, SHOWN_MODELS = 10, 5
SHOWN_EFFECTS, SHOWN_ALIASES, SHOWN_LEVELS = 10, 3, 5


class EffectModel(NamedTuple):
    """One set of effects, fitted by least squares.

    Attributes
    ----------
    estimates : dict of str to float
        The coefficient of each effect, or of the first of its aliases. For a two-level factor, it
        is half the change in y from low to high.
    r2 : float
    probability : float
        Given that something is active.
    """

    estimates: dict[str, float]
    r2: float
    probability: float


class EffectScreening:
    """The effects of an experiment. `screen_effects` makes these. Print one for a report.

    All probabilities but `p_nothing` are given that something is active. Read `p_nothing` first.

    Attributes
    ----------
    candidates : list of str
        The effects with a probability of at least 0.5, the most probable first.
    p_nothing : float
        The probability that no effect is active.
    effect_probabilities : dict of str to float
        For every effect, the most probable first. Aliases are one effect, named like "A:B = C:E".
    factor_probabilities : dict of str to float
        That a factor is part of some active effect, the most probable first.
    aliases : list of tuple of str
        The sets of terms that the design cannot tell apart. A minus marks an opposite sign.
    models : list of EffectModel
        The ten most probable models.
    main_effects_model : EffectModel
        The most probable one without interactions.
    coding : dict of str to dict
        For each factor, the code of each level from -1 to 1, or the name of its indicator.
    """

    def __init__(
        self,
        factors: list[Factor],
        terms: Terms,
        y: Floats,
        spread: float,
        found: dict[int, Scored],
        best_main: Ints,
        main_score: float,
    ) -> None:
        self.coding = {factor.name: factor.coding for factor in factors}
        self.aliases = [names for names in terms.aliases if len(names) > 1]
        self._runs, self._terms = len(y), terms
        some = [scored for size, scored in found.items() if size]
        total = np.logaddexp.reduce(np.concatenate([scored.scores for scored in some]))
        self.p_nothing = float(np.exp(-np.logaddexp(0, total - found[0].scores[0])))

        names = [" = ".join(aliases) for aliases in terms.aliases]
        of_effects, of_factors = np.zeros(len(names)), np.zeros(len(factors))
        best: list[tuple[float, Ints]] = []
        main = float(np.exp(main_score - total)), terms.effect[best_main]
        for models, scores, _ in some:
            weights, effects = np.exp(scores - total), terms.effect[models]
            of_effects += np.bincount(effects.ravel(), weights.repeat(models.shape[1]), len(names))
            involved = np.zeros((len(models), len(factors)), bool)
            np.put_along_axis(involved, terms.factors[models].reshape(len(models), -1), True, 1)
            of_factors += weights @ involved
            keys = model_keys(effects, len(names))
            _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
            sums = np.bincount(groups, weights)
            best += [(sums[i], effects[first[i]]) for i in np.argsort(-sums)[:KEPT_MODELS]]
            main = max(main[0], weights[keys == model_keys(main[1], len(names))].sum()), main[1]
        self.effect_probabilities = _ranked(names, of_effects)
        self.factor_probabilities = _ranked(list(self.coding), of_factors)
        self.candidates = [name for name, p in self.effect_probabilities.items() if p >= CANDIDATE]
        best.sort(key=lambda model: -model[0])
        *self.models, self.main_effects_model = (
            _fit(terms, names, y, spread, *model) for model in (*best[:KEPT_MODELS], main)
        )

    def _blocks(self) -> list[str | Table]:
        words = next(words for limit, words in EVIDENCE_WORDS.items() if self.p_nothing <= limit)
        effects = list(self.effect_probabilities.items())
        effects = effects[: max(SHOWN_EFFECTS, len(self.candidates))]
        models = self.models[:SHOWN_MODELS]
        mains = self.main_effects_model
        blocks: list[str | Table] = [
            f"There is {words} evidence that some effect is active: the probability of none is "
            f"{_probability(self.p_nothing)}.",
            "If something is active, "
            + (
                f"the candidates are {', '.join(map(_brief, self.candidates))}."
                if self.candidates
                else "the data do not say what: no effect has a probability of 0.5."
            ),
            _table(
                effect=[_brief(name) for name, _ in effects],
                probability=[_probability(p) for _, p in effects],
            ),
            "The best models, with their estimates for coded factors:",
            _model_table(models),
            "The best model of main effects alone:",
            _model_table([mains]),
        ]
        if len(models[0].estimates) in range(self._runs // 2 + 1, len(self.effect_probabilities)):
            blocks.insert(2, "The best model is large for so few runs: there may be more effects.")
        shown = {name for model in (*models, mains) for name in model.estimates} | {*dict(effects)}
        if long := [
            name for name in self.effect_probabilities if name in shown and "..." in _brief(name)
        ]:
            blocks += ["The design cannot tell these apart:", _table(aliases=long)]
        mains_count, count = self._terms.mains, len(self._terms.names)
        return [
            *blocks,
            f"There are {self._runs} runs, {mains_count} main effects and {count - mains_count} "
            "interactions, of these factors:",
            _table(
                factor=list(self.coding),
                probability=[_probability(self.factor_probabilities[f]) for f in self.coding],
                coding=list(map(_described, self.coding.values())),
            ),
        ]

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self._blocks()))

    def _repr_html_(self) -> str:
        return "".join(
            f"<p>{escape(block)}</p>" if isinstance(block, str) else block._repr_html_()
            for block in self._blocks()
        )

    def plot(self, ax: "Axes | None" = None, *, top: int = 15, factors: bool = False) -> "Axes":
        """Draw the probabilities as bars, and mark those of at least 0.5.

        Parameters
        ----------
        top : int
            How many to draw, besides any further ones of at least 0.5.
        factors : bool
            Whether to draw those of the factors instead of the effects.
        """
        require_number("top", top, Integral, 1)
        require_choice("factors", factors, (True, False))
        chances = self.factor_probabilities if factors else self.effect_probabilities
        shown = {
            name: p for i, (name, p) in enumerate(chances.items()) if i < top or p >= CANDIDATE
        }
        ax, values = named_rows(ax, list(shown)), list(shown.values())
        ax.barh(
            range(len(shown)), values, color=["C3" if p >= CANDIDATE else "0.6" for p in values]
        )
        ax.axvline(CANDIDATE, color="0.4", linestyle="--", linewidth=1)
        ax.set(xlim=(0, 1), xlabel="probability of being active, given that something is")
        ax.set_title(f"The probability of no effect is {_probability(self.p_nothing)}", fontsize=10)
        return ax


def _ranked(names: list[str], probabilities: Floats) -> dict[str, float]:
    """Those that are equal but for rounding stay in their order."""
    order = np.argsort(-probabilities.round(9), kind="stable")
    return {names[i]: min(probabilities[i].item(), 1.0) for i in order}


def _fit(
    terms: Terms, names: list[str], y: Floats, spread: float, probability: float, effects: Ints
) -> EffectModel:
    effects = np.sort(effects)
    leaders = terms.leaders[effects]
    coefs = np.linalg.lstsq(X := terms.columns[leaders].T, y, rcond=None)[0]
    estimates = (spread * coefs / terms.norms[leaders]).tolist()
    return EffectModel(
        {names[effect]: estimate for effect, estimate in zip(effects, estimates, strict=True)},
        float(1 - np.sum((y - X @ coefs) ** 2)),
        min(float(probability), 1.0),
    )


def _table(**columns: list[str]) -> Table:
    return Table({name: np.array(cells, object) for name, cells in columns.items()})


def _model_table(models: list[EffectModel]) -> Table:
    return _table(
        probability=[_probability(model.probability) for model in models],
        R2=[f"{model.r2:.3f}" for model in models],
        estimates=[
            ", ".join(f"{_brief(name)} ({value:+.3g})" for name, value in model.estimates.items())
            for model in models
        ],
    )


def _probability(p: float) -> str:
    return f"{p:.3f}" if p >= 0.001 else "<0.001"


def _brief(name: str) -> str:
    parts = name.split(" = ")
    return " = ".join(parts[:SHOWN_ALIASES] + ["..."] * (len(parts) > SHOWN_ALIASES))


def _described(coding: dict[object, float | str]) -> str:
    if any(isinstance(code, str) for code in coding.values()):
        return "an indicator for each of " + ", ".join(map(str, coding))
    levels = [
        f"{level:{'.10g' * isinstance(level, float)}} as {code:.3g}"
        for level, code in coding.items()
    ]
    if len(levels) > SHOWN_LEVELS:
        levels[1:-1] = ["..."]
    return ", ".join(levels)
