"""All drawing. matplotlib is imported on first use."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .._params import require_choice, require_number
from .._runtime.extras import import_extra
from .._typing import Floats, Ints
from .record import Record
from .view import Log, criterion_view, view

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BACKGROUND_POINTS = 400  # more than this cannot be told apart in the grey profiles
LONGEST_LABEL = 28
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}  # for users' names
GREY = "0.75"
PATH_STYLES = ("solid", (0, (5, 2)), (0, (1, 1.5)), "dashdot")


def new_axes(ax: "Axes | None", size: tuple[float, float] = (7.5, 4.5)) -> "Axes":
    if ax is not None:
        return ax
    pyplot = import_extra("matplotlib.pyplot", "plot", "Plotting")
    _, ax = pyplot.subplots(figsize=size, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def named_rows(ax: "Axes | None", names: list[str]) -> "Axes":
    """Axes with a row for each name, from the top down."""
    ax = new_axes(ax, (7.5, 1.4 + 0.24 * len(names)))
    ax.set_yticks(range(len(names)), list(map(shortened, names)), fontsize=9, **PLAIN_TEXT)
    ax.set_ylim(len(names) - 0.4, -0.6)
    return ax


def _r_axis(ax: "Axes", log: bool) -> None:
    """r falls from left to right, so that models grow in reading order."""
    ax.set_xlabel("r")
    if log:
        ax.set_xscale("log")
        if (span := max(ax.get_xlim()) / min(ax.get_xlim())) < 100:  # too few powers of ten
            from matplotlib.ticker import AutoLocator, LogLocator

            ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)) if span > 6 else AutoLocator())
            ax.xaxis.set_minor_formatter("")
            ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_inverted(True)


def _importance(path: Record, log: bool) -> Floats:
    """The area under each feature's standardized profile, which favours early, lasting ones."""
    places = np.log(path.r.clip(path.r[path.r > 0].min(initial=1) / 2)) if log else path.r
    widths = np.gradient(-places) if len(places) > 1 else np.ones(1)
    weights = np.abs(path.coefs) * np.repeat(widths, np.diff(path.starts))
    areas = np.zeros(path.n_features)
    areas[path.features] = path.norms * np.bincount(path.coef_labels, weights, len(path.features))
    return areas


def _main_features(importance: Floats, count: int) -> Ints:
    require_number("labels", count, Integral)
    order = np.argsort(-importance, kind="stable")[:count]
    return order[importance[order] > 0]


def _samples(path: Record, log: bool) -> Floats:
    """Decreasing values of r to draw. A logarithmic axis bends the segments and has no zero."""
    if len(r := path.r) == 1:  # the same model at every r
        return np.array([2 * r[0] or 1, r[0] or 0.5 * log])
    return np.union1d(r, np.geomspace(r[-1], r[0], 200).clip(r[-1]))[::-1] if log else r


def _between_knots(path: Record, values: Floats, r: Floats) -> Floats:
    return np.interp(r, path.r[::-1], values[::-1])


def _profile(path: Record, feature: int, r: Floats, standardize: bool) -> Floats:
    """One feature's coefficient."""
    profile = np.zeros(len(path.r))
    for label in np.flatnonzero(path.features == feature).tolist():
        entries = np.flatnonzero(path.coef_labels == label)
        unit = path.norms[label] if standardize else 1
        profile[np.searchsorted(path.starts, entries, "right") - 1] = path.coefs[entries] * unit
    return _between_knots(path, profile, r)


def _coefficient_axis(ax: "Axes", standardize: bool) -> None:
    ax.axhline(0, color=GREY, linewidth=1.6, zorder=2.1)  # hides the profiles that are still 0
    ax.margins(x=0.01)
    ax.set_ylabel("coefficient times column norm" if standardize else "coefficient")


def _label_ends(ax: "Axes", ends: list[tuple[float, str, str]]) -> None:
    """Write (height, name, colour) labels in the right margin, pushed apart to stay readable."""
    if not ends:
        return
    low, high = ax.get_ylim()
    ends = sorted(ends)
    wanted = (np.array([end[0] for end in ends]) - low) / (high - low)
    points = ax.get_window_extent().height * 72 / ax.figure.dpi
    steps = np.arange(len(ends)) * min(11 / points, 1 / len(ends))
    upward = np.maximum.accumulate(wanted - steps)
    downward = np.minimum.accumulate((wanted - steps)[::-1])[::-1]
    places = np.clip((upward + downward) / 2, 0, 1 - steps[-1]) + steps
    for place, (_, name, colour) in zip(places, ends, strict=True):
        ax.text(
            1.01,
            place,
            shortened(name),
            transform=ax.transAxes,
            color=colour,
            fontsize=9,
            va="center",
            **PLAIN_TEXT,
        )


def shortened(name: str) -> str:
    return name if len(name) <= LONGEST_LABEL else name[: LONGEST_LABEL - 1] + "…"


def _colour(i: int) -> str:
    """The default cycle's grey would pass for the background."""
    return "0.1" if i % 10 == 7 else f"C{i}"


def _note_trim(ax: "Axes", end: float, whole_end: float) -> None:
    if end > whole_end:
        ax.set_xlabel(f"{ax.get_xlabel()}   (the path goes on below r = {end:.3g})")


def plot_path(
    whole: Record,
    chosen: float | None,
    ax: "Axes | None",
    x: str,
    labels: int,
    log: Log,
    standardize: bool,
    trim: bool,
) -> "Axes":
    require_choice("x", x, ("r", "l1_norm"))
    end, log = view(whole, chosen, log, trim, by_norm=x != "r")
    path = whole.until(end)
    main = _main_features(_importance(path, log), labels)
    ax = new_axes(ax)
    r = _samples(path, log)
    places = r if x == "r" else _between_knots(path, path.l1_norms(), r)
    if log:
        r, places = r[places > 0], places[places > 0]
    ends = []
    if len(r):
        ax.update_datalim([(places[0], 0), (places[-1], 0)])
        some = _thinned(np.log(places) if log else places)
        coefs = path.used_coefs(r[some]) * (path.norms if standardize else 1)
        _draw_background(ax, places[some], coefs[:, ~np.isin(path.features, main)])
        for i, feature in enumerate(main):
            profile = _profile(path, feature, r, standardize)
            ax.plot(places, profile, color=_colour(i), linewidth=1.5)
            ends.append((profile[-1], path.name(feature), _colour(i)))
        if chosen is not None:
            place = max(chosen, r[-1]) if x == "r" else np.interp(chosen, r[::-1], places[::-1])
            mark = ax.axvline(place, color="0.2", linestyle=PATH_STYLES[1], linewidth=1)
            ax.legend([mark], [f"chosen: r = {chosen:.4g}"], fontsize=9, loc="upper left")
    _coefficient_axis(ax, standardize)
    if x == "r":
        _r_axis(ax, log)
    else:
        ax.set(xlabel="l1 norm of the coefficients", xscale="log" if log else "linear")
    _note_trim(ax, end, whole.r[-1])
    if not len(path.features):
        ax.set_title("No feature is selected", fontsize=10)
    _label_ends(ax, ends)
    return ax


def _thinned(places: Floats) -> Ints:
    """Some points spread evenly by number, and some spread evenly along the axis."""
    by_number = np.linspace(0, len(places) - 1, BACKGROUND_POINTS).round().astype(np.int64)
    cells = np.floor((places - places.min()) / (np.ptp(places) or 1) * BACKGROUND_POINTS)
    return np.union1d(by_number, np.unique(cells, return_index=True)[1])


def _draw_background(ax: "Axes", places: Floats, coefs: Floats) -> None:
    from matplotlib.collections import LineCollection

    drawn = coefs != 0
    drawn[1:] |= coefs[:-1] != 0
    drawn[:-1] |= coefs[1:] != 0
    lines = [
        np.column_stack((places[keep], profile[keep]))
        for profile, keep in zip(coefs.T, drawn.T, strict=True)
        if keep.any()
    ]
    ax.add_collection(LineCollection(lines, colors=GREY, linewidths=0.5, zorder=1))


def plot_paths(
    paths: list[tuple[str | None, Record]],
    ax: "Axes | None",
    labels: int,
    log: Log,
    standardize: bool,
    trim: bool,
) -> "Axes":
    items = [(_title(path) if title is None else title, path) for title, path in paths]
    if len({title for title, _ in items}) < len(items):
        items = [(f"{title} {i}", path) for i, (title, path) in enumerate(items, 1)]
    if not 2 <= len(items) <= len(PATH_STYLES):
        raise ValueError(f"Compare 2 to {len(PATH_STYLES)} paths, not {len(items)}")
    if len({(path.n_features, path.feature_names) for _, path in items}) > 1:
        raise ValueError("The paths must have the same features")
    views = [view(path, None, log, trim) for _, path in items]
    trimmed = [v.end for v, (_, path) in zip(views, items, strict=True) if v.end > path.r[-1]]
    end, log = max(trimmed, default=0), any(v.log for v in views)
    items = [(title, path.until(max(end, path.r[-1]))) for title, path in items]
    first_title, first = items[0]
    areas = [_importance(path, log) for _, path in items]
    main = _main_features(np.max([area / (area.max() or 1) for area in areas], axis=0), labels)

    ax = new_axes(ax)
    ends, handles, titles = [], [], []
    for (title, path), style in zip(items, PATH_STYLES, strict=False):
        r = _samples(path, log)
        for i, feature in enumerate(main):
            profile = _profile(path, feature, r, standardize)
            ax.plot(r, profile, color=_colour(i), linestyle=style, linewidth=1.5)
            if path is first:
                ends.append((profile[-1], path.name(feature), _colour(i)))
        if path is not first and (parting := _parting(first, path)) is not None:
            ax.axvline(parting, color="0.4", linestyle=style, linewidth=0.8)
            title = f"{title}: leaves {first_title} at r = {parting:.4g}"
        handles += ax.plot([], [], color="0.2", linestyle=style)
        titles.append(title)
    legend = ax.legend(handles, ["path"] * len(handles), fontsize=9)  # it may skip "_name"
    for text, title in zip(legend.get_texts(), titles, strict=True):
        text.set(text=title, **PLAIN_TEXT)
    _coefficient_axis(ax, standardize)
    _r_axis(ax, log)
    _note_trim(ax, end, 0)
    _label_ends(ax, ends)
    return ax


def _title(path: Record) -> str:
    return path.variant if path.method == "dantzig" else "LASSO" + ", raw" * (path.variant == "raw")


def _parting(a: Record, b: Record) -> float | None:
    """The least r down to which two paths agree, or None if they agree as far as both go."""
    knots = np.union1d(a.r, b.r)[::-1]
    knots = knots[knots >= max(a.r[-1], b.r[-1])]
    batch = max(2**20 // a.n_features, 1)
    for start in range(0, len(knots), batch):
        first, second = (
            path.coefs_at(*path.locate(knots[start : start + batch])[:2]) for path in (a, b)
        )
        apart = np.abs(first - second).max(axis=1) > 1e-8 * np.abs(first).max()
        if apart.any():
            return float(knots[max(start + int(apart.argmax()) - 1, 0)])
    return None


def plot_selection(
    ax: "Axes | None",
    r: Floats,
    scores: Floats,
    band: Floats | None,
    choices: dict[str, float],
    name: str,
    log: bool,
    steps: bool = False,
) -> "Axes":
    """A score against r, with an optional error band and the chosen values of r."""
    ax = new_axes(ax)
    log = log and bool((r > 0).any())
    shown = np.isfinite(scores) & ((r > 0) | (not log))
    if band is not None:
        lower, upper = (scores - band)[shown], (scores + band)[shown]
        ax.fill_between(r[shown], lower, upper, alpha=0.2, linewidth=0, label="one standard error")
    marker = "." if band is None and shown.sum() < 100 and not steps else ""
    style = "steps-post" if steps else "default"
    ax.plot(r[shown], scores[shown], color="C0", marker=marker, drawstyle=style, label=name)
    made = [(choice, value) for choice, value in choices.items() if not np.isnan(value)]
    for (choice, value), dashes in zip(made, PATH_STYLES[1:], strict=False):
        place = max(value, r[shown].min(initial=np.inf)) if log else value
        ax.axvline(place, color="C3", linestyle=dashes, label=f"{choice}: r = {value:.4g}")
    _r_axis(ax, log)
    ax.set_ylabel(name)
    ax.legend(fontsize=9)
    return ax


def plot_criterion(
    ax: "Axes | None",
    r: Floats,
    scores: Floats,
    jumps: Floats | None,
    chosen: float,
    name: str,
    log: Log,
) -> "Axes":
    """With `jumps`, the stretch below each is drawn at the score of the candidate inside it."""
    end, log = criterion_view(r, scores, chosen, log)
    if jumps is None:
        r, scores = r[r >= end], scores[r >= end]
    else:
        tops = jumps[jumps > end]
        inside = np.append(0, np.searchsorted(-r, -tops, "right"))
        r, scores = np.array([r[0], *tops, end]), scores[[*inside, inside[-1]]]
    return plot_selection(ax, r, scores, None, {"least": chosen}, name, log, jumps is not None)
