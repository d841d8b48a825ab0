"""Builds the compiled modules. HPCBLR_DEBUG=1 turns bounds checks on."""

import os
import platform
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup

DEBUG = os.environ.get("HPCBLR_DEBUG") == "1"

# Not -ffast-math, which drops checks for NaN and infinity, nor -march=native, because a
# cluster's login and compute nodes differ.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-fno-wrapv"]
# For sources whose names end like this. They are built on x86-64 alone.
VECTOR_FLAGS = {
    "avx2": ["-mavx2", "-mfma", "-mtune=haswell"],
    "avx512": [
        "-mavx512f",
        "-mavx512vl",
        "-mavx512dq",
        "-mavx512bw",
        "-mfma",
        "-mtune=icelake-server",
        "-mprefer-vector-width=512",
    ],
}


def vector_flags(source: Path) -> list[str]:
    return VECTOR_FLAGS.get(source.stem.rpartition("_")[2], [])


def extension(source: Path) -> Extension:
    """cython_src/PACKAGE/NAME.pyx becomes hpcblr.PACKAGE._NAME."""
    return Extension(
        f"hpcblr.{source.parent.name}._{source.stem}",
        [source.as_posix()],
        include_dirs=[np.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=FLAGS + vector_flags(source),
        libraries=["npyrandom", "m"],
        library_dirs=[str(Path(np.random.__file__).parent / "lib")],
    )


extensions = [
    extension(source)
    for source in sorted(Path("cython_src").glob("*/*.pyx"))
    if platform.machine() == "x86_64" or not vector_flags(source)
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/debug" if DEBUG else "build/cython",
        include_path=["cython_src"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": DEBUG,
            "initializedcheck": DEBUG,
            "wraparound": False,
            "cdivision": True,
            "cpow": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count(), "force": DEBUG}},
)
