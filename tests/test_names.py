"""One name has one meaning, in the Python code and the core together."""

import re
from collections import Counter
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).parents[1]
CLASS = r"^(?:cdef )?(?:class|struct|enum) ([A-Z]\w+)"
ALIAS = r"^type ([A-Z]\w+)"
CONSTANTS = r"^(?:cdef \w+ |    (?=[A-Z_]+ = \d))?([A-Z][A-Z_, ]+) = "


def test_no_class_or_constant_is_defined_twice():
    files = [*ROOT.glob("dantzig_path/**/*.py"), *ROOT.glob("src_c/*.pxi")]
    source = "\n".join(file.read_text() for file in files)
    found = [re.findall(pattern, source, re.MULTILINE) for pattern in (CLASS, ALIAS, CONSTANTS)]
    counts = Counter(name for names in chain(*found) for name in names.split(", "))
    assert len(counts) > 200
    assert [name for name, count in counts.items() if count > 1] == []
