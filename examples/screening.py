"""Which of seven treatments change the fatigue life of weld-repaired castings?

The 12 runs are from Hunter, Hodi and Eagar, "High cycle fatigue of weld repaired cast Ti-6Al-4V",
Metallurgical Transactions A 13 (1982). Hamada and Wu (1992) found F and its interaction with G.
"""

from pathlib import Path

from matplotlib import pyplot

from dantzig_path import screen_effects

# The level of each factor, A to G, and the logarithm of the lifetime.
RUNS = {
    "++-+++-": 6.058,
    "+-+++--": 4.733,
    "-+++---": 4.625,
    "+++---+": 5.899,
    "++---+-": 7.000,
    "+---+-+": 5.752,
    "---+-++": 5.682,
    "--+-++-": 6.607,
    "-+-++-+": 5.818,
    "+-++-++": 5.917,
    "-++-+++": 5.863,
    "-------": 4.809,
}

result = screen_effects([list(levels) for levels in RUNS], list(RUNS.values()))
print(result)

picture = Path("output/screening.png")
picture.parent.mkdir(exist_ok=True)
result.plot()
pyplot.savefig(picture)
print(f"\nThe plot is in {picture}")
