"""Runs the benchmarks and prints Markdown tables. Nothing else should run meanwhile."""

import argparse
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

from . import whole_path
from .measure import describe_machine

SECTIONS = (
    *("whole_path", "one_r", "cross_validation", "early_stopping", "classification", "responses"),
    *("precision", "prediction", "relative_costs", "memory", "entry_points", "bandwidth"),
    *("intervals", "screening"),
)

parser = argparse.ArgumentParser(prog="./run benchmarks", description=__doc__)
parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
parser.add_argument("--seed", type=int, default=2027)
parser.add_argument("--cap", type=float, default=8, help="seconds for each slow rival and shape")
parser.add_argument("--plot", type=Path, default=Path("output/benchmark.png"))

if __name__ == "__main__":
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown sections: {', '.join(unknown)}")
    print(describe_machine())
    with threadpool_limits(1):
        for section in arguments.sections or SECTIONS:
            if section == "whole_path":
                whole_path.run(arguments.seed, arguments.cap, arguments.plot)
            else:
                import_module(f".{section}", __package__).run(arguments.seed)
