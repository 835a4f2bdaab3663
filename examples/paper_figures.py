"""Redraws Figures 1 to 5 of Mielniczuk and Szymanowski (2015).

Usage: python examples/paper_figures.py [folder]
"""

import sys
from pathlib import Path
from typing import Literal

import numpy as np
from matplotlib.figure import Figure
from paper_simulation import BETAS, Results, simulate

from dantzig_path import dantzig_path_gram

COLOURS: dict[Literal["normalized", "standard"], str] = {"normalized": "C3", "standard": "C0"}


def feasible_regions(h: float = 0.5) -> Figure:
    """The motivating example at r = 1. The normalized estimator is drawn as D beta."""
    figure = Figure(figsize=(5.5, 5), layout="constrained")
    ax = figure.subplots()
    norms = np.array([1, 1 / h])
    correlation = np.array([[1, 1 - h**2], [1 - h**2, 1]])
    c = np.full(2, (2 - h**2) / h**2)
    square = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]])
    for variant in COLOURS:
        units = norms if variant == "normalized" else np.ones(2)
        G = correlation * np.outer(norms, norms)
        point = units * dantzig_path_gram(G, c * norms, variant).coef(1)
        corners = np.linalg.solve(correlation, (c + square).T).T / norms * units
        colour, radius = COLOURS[variant], abs(point).sum()
        ax.fill(*corners.T, color=colour, alpha=0.3, label=f"feasible region, {variant}")
        ax.plot(*radius * np.array([[1, 0, -1, 0, 1], [0, 1, 0, -1, 0]]), "--", color=colour)
        ax.plot(*point, "o", color=colour)
    ax.axhline(0, color="0.3", linewidth=0.6)
    ax.axvline(0, color="0.3", linewidth=0.6)
    ax.set(
        xlim=(-2, 9), ylim=(-2, 9), aspect="equal", title=f"Estimators on their l1 balls, h = {h}"
    )
    ax.set(xlabel="first coordinate", ylabel="second coordinate")
    ax.legend()
    return figure


def differences(results: Results, which: int) -> Figure:
    figure = Figure(figsize=(8, 6), layout="constrained")
    figure.suptitle(rf"$\beta_{which + 1}$")
    axes = figure.subplots(2, 2, sharex=True)
    alphas = results.alphas
    psr, fdr, error = (a[:, :, which] for a in (results.psr, results.fdr, results.error))
    for ax, name in zip(axes[0], ("median", "mean"), strict=True):
        average = getattr(np, name)
        ax.plot(alphas, average(psr[..., 0] - psr[..., 1], axis=1), "k", label="$PSR_N - PSR_D$")
        ax.plot(alphas, average(fdr[..., 1] - fdr[..., 0], axis=1), "k--", label="$FDR_D - FDR_N$")
        ax.set_title(f"{name} difference")
        ax.legend()
    for j, (variant, style) in enumerate(zip(COLOURS, (":", "-"), strict=True)):
        mean = error[..., j].mean(axis=1)
        axes[1, 0].plot(alphas, mean, style, color=COLOURS[variant], label=variant)
    axes[1, 0].set(title="mean prediction error", xlabel=r"$\alpha$")
    axes[1, 0].legend()
    axes[1, 1].plot(alphas, (error[..., 1] / error[..., 0]).mean(axis=1), "k")
    axes[1, 1].set(title="mean ratio of errors, standard / normalized", xlabel=r"$\alpha$")
    return figure


def selection_rates(results: Results, which: int) -> Figure:
    figure = Figure(figsize=(8, 5), layout="constrained")
    figure.suptitle(rf"$\beta_{which + 1}$: share of runs that select a feature; dots are relevant")
    axes = figure.subplots(2, 2, sharex=True, sharey=True)
    features, relevant = np.arange(1, BETAS.shape[1] + 1), BETAS[which] != 0
    for row, alpha in zip(axes, (0.5, 1), strict=True):
        rates = results.selected[np.isclose(results.alphas, alpha)][0, :, which].mean(axis=0)
        for ax, variant, rate in zip(row, COLOURS, rates, strict=True):
            ax.vlines(features, 0, rate, color=COLOURS[variant], linewidth=0.8)
            ax.plot(features[relevant], rate[relevant], "k.")
            ax.set_title(rf"{variant}, $\alpha$ = {alpha}")
    figure.supxlabel("feature")
    return figure


def print_means(results: Results) -> None:
    print("beta  alpha  PSR_N  PSR_D  FDR_N  FDR_D  err_N  err_D  ratio")
    for which in range(2):
        for i in np.flatnonzero(np.isin(results.alphas, (0, 0.5, 1))):
            psr, fdr, error = (a[i, :, which] for a in (results.psr, results.fdr, results.error))
            means = np.column_stack([psr, fdr, error, error[:, 1] / error[:, 0]]).mean(axis=0)
            print(f"{which + 1:4}{results.alphas[i]:7.1f}" + "".join(f"{m:7.2f}" for m in means))


def save_figures(results: Results, folder: Path) -> None:
    figures = [feasible_regions()]
    figures += [draw(results, which) for which in (0, 1) for draw in (differences, selection_rates)]
    folder.mkdir(parents=True, exist_ok=True)
    for number, figure in enumerate(figures, 1):
        figure.savefig(folder / f"figure{number}.png", dpi=90)
    print(f"The figures are in {folder}")


if __name__ == "__main__":
    simulation = simulate(np.linspace(0, 1, 11))
    print_means(simulation)
    save_figures(simulation, Path(sys.argv[1] if len(sys.argv) > 1 else "output"))
