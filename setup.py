"""Builds the compiled core; everything else is in pyproject.toml."""

import os
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

# The double-double kernels are exact only if the compiler fuses no multiply and add by itself.
FLAGS = ["-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-wrapv"]

core = Extension(
    "dantzig_path._core",
    sources=["src_c/_core.pyx", "src_c/kernels.c"],
    depends=sorted(glob("src_c/*.h") + glob("src_c/*.pxi")),
    include_dirs=["src_c"],
    extra_compile_args=[] if os.name == "nt" else FLAGS,
)

setup(
    ext_modules=cythonize(
        [core],
        build_dir="build",
        compiler_directives={
            "language_level": 3,
            "annotation_typing": False,
            "auto_pickle": False,
            "boundscheck": False,
            "cdivision": True,
            "cpow": True,
            "initializedcheck": False,
            "wraparound": False,
        },
    )
)
