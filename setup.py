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
AVX2 = ["-mavx2", "-mfma", "-mtune=haswell"]


def extension(source: Path) -> Extension:
    """cython_src/PACKAGE/NAME.pyx becomes hpcblr.PACKAGE._NAME."""
    return Extension(
        f"hpcblr.{source.parent.name}._{source.stem}",
        [source.as_posix()],
        include_dirs=[np.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=FLAGS + AVX2 * source.stem.endswith("_avx2"),
        libraries=["npyrandom", "m"],
        library_dirs=[str(Path(np.random.__file__).parent / "lib")],
    )


extensions = [
    extension(source)
    for source in sorted(Path("cython_src").glob("*/*.pyx"))
    if platform.machine() == "x86_64" or not source.stem.endswith("_avx2")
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
