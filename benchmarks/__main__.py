"""Runs the benchmarks and prints Markdown tables. Nothing else should run meanwhile."""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from . import cross_validation, interfaces, limit, one_r, precision, selection, shapes, targets
from .measure import describe_machine

MODULES = one_r, cross_validation, precision, targets, interfaces, selection, limit
RUNS = {module.__name__.split(".")[-1]: module.run for module in MODULES}
SECTIONS = ("shapes", *RUNS)

parser = argparse.ArgumentParser(prog="./run benchmarks", description=__doc__)
parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
parser.add_argument("--seed", type=int, default=2027)
parser.add_argument("--cap", type=float, default=30, help="seconds for each slow rival and shape")
parser.add_argument("--plot", type=Path, default=Path("output/benchmark.png"))

if __name__ == "__main__":
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown sections: {', '.join(unknown)}")
    print(describe_machine())
    with threadpool_limits(1):
        for section in arguments.sections or SECTIONS:
            if section == "shapes":
                shapes.run(arguments.seed, arguments.cap, arguments.plot)
            else:
                RUNS[section](arguments.seed)
