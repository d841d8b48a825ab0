"""CPU time and peak memory of reading, at a usual size and at ten times that.

    python benchmarks/reading.py [--limits]

Each case runs in a process of its own. Imports are left out of both figures.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import scipy.interpolate  # noqa: F401
from astropy.table import Table

from hpcblr.data import LightCurveSource, SpectraSource, read_light_curve, read_spectra

PIXELS = 1000


def write(path: Path, kind: str, rows: int) -> None:
    rng = np.random.default_rng(0)
    if kind.startswith("light curve"):
        times = 50_000 + rng.uniform(0, 5000, rows)
        columns = {"mjd": times, "flux": rng.normal(50, 3, rows), "error": np.ones(rows)}
    else:
        pixels = 5000 if "HDF5" in kind else PIXELS
        epochs = np.arange(rows // pixels, dtype=float)
        times, grid = np.meshgrid(epochs, np.linspace(4760, 4960, pixels), indexing="ij")
        if "differing" in kind:
            grid = grid + rng.uniform(0, 0.2, (len(epochs), 1))
        flux = np.exp(-(((grid - 4861) / 30) ** 2)) + rng.normal(0, 0.02, grid.shape)
        columns = {"time": times, "wavelength": grid, "flux": flux, "error": 0 * flux + 0.02}
    if "HDF5" in kind:
        with h5py.File(path, "w") as file:
            file.update(columns | {"time": times[:, 0], "wavelength": grid[0]})
    elif "FITS" in kind:
        Table(columns).write(path, format="fits", overwrite=True)
    else:
        table = np.column_stack([values.ravel() for values in columns.values()])
        row, header = ",".join(["%.5f"] * len(columns)), ",".join(columns)
        if "band" in kind:
            row, header = f"{row},zg", f"{header},filter"
        path.write_text(f"{header}\n" + (f"{row}\n" * len(table)) % tuple(table.ravel().tolist()))


def measure(path: Path, kind: str) -> tuple[float, float]:
    before, began = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    if kind.startswith("light curve"):
        source = LightCurveSource(file=path, select={"filter": "zg"} if "band" in kind else {})
        read_light_curve(source, redshift=0, folder=Path())
    else:
        read_spectra(SpectraSource(file=path, line="Hbeta"), redshift=0, folder=Path())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time() - began, (peak - before) / 1024


def main() -> None:
    kinds = [
        "light curve, text",
        "light curve, text with a band to select",
        "light curve, FITS",
        "spectra, text",
        "spectra, text on differing grids",
    ]
    cases = [(kind, rows) for kind in kinds for rows in (100_000, 1_000_000)]
    if "--limits" in sys.argv:
        cases = [("spectra, HDF5 matrices", rows) for rows in (1_000_000, 10_000_000)]
    print("| Table | Rows | CPU time (s) | Memory (MB) |\n|---|---|---|---|")
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table"
        for kind, rows in cases:
            # Forked from this small process, so that one case's peak does not hide the next.
            with ProcessPoolExecutor(1, get_context("fork")) as pool:
                pool.submit(write, path, kind, rows).result()
            with ProcessPoolExecutor(1, get_context("fork")) as pool:
                seconds, megabytes = pool.submit(measure, path, kind).result()
            print(f"| {kind} | {rows:,} | {seconds:.2f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
