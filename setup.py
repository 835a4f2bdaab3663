"""Builds the compiled core; everything else is in pyproject.toml."""

import os
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

# The double-double kernels are exact only if the compiler fuses no multiply and add by itself.
FLAGS = ["-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-wrapv"]
MSVC_FLAGS = ["/std:c11", "/fp:precise"]
DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,
    "auto_pickle": False,
    "boundscheck": False,
    "cdivision": True,
    "cpow": True,
    "initializedcheck": False,
    "wraparound": False,
}


def extension(name: str, source: str, build_dir: str = "build") -> list[Extension]:
    """The core, or a module of the tests that includes it."""
    core = Extension(
        name,
        sources=[source, "src_c/kernels.c"],
        depends=sorted(glob("src_c/*.h") + glob("src_c/*.pxi")),
        include_dirs=["src_c"],
        extra_compile_args=MSVC_FLAGS if os.name == "nt" else FLAGS,
    )
    return cythonize(
        [core], build_dir=build_dir, include_path=["src_c"], compiler_directives=DIRECTIVES
    )


if __name__ == "__main__":
    setup(ext_modules=extension("dantzig_path._core", "src_c/_core.pyx"))
