"""Refuses genotypes whose missing calls have a numeric code, which would pass for huge counts."""

from typing import Any

from numpy.typing import NDArray

# What integer entries hold, as bits that combine by `or`.
CALLS, OTHER, CODES = 1, 2, {-9: 4, -127: 8}


def contents(entries: NDArray[Any]) -> int:
    if entries.dtype.kind != "i":
        return OTHER
    if not entries.size:
        return 0
    least, most = int(entries.min()), int(entries.max())
    if most > 2 or (least < 0 and least not in CODES):
        return OTHER
    if least < 0 and ((entries < 0) & (entries != least)).any():
        return OTHER
    return CODES.get(least, 0) | CALLS * (most >= 0)


def missing_code(found: int) -> int | None:
    """The one code among otherwise plain genotypes, if that is what was found."""
    return next((code for code, bit in CODES.items() if found == CALLS | bit), None)


def require_called(found: int) -> None:
    if (code := missing_code(found)) is not None:
        raise ValueError(
            f"X holds only the integers 0, 1, 2 and {code}, as genotypes do with {code} for a "
            "missing call. Impute those, or convert X to float if the values are meant."
        )
