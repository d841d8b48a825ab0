"""A result under each assumption."""

import numpy as np
from matplotlib.figure import Figure

from hpcblr.analysis.sensitivity import Sensitivity
from hpcblr.report.figures import style


def variants(study: Sensitivity) -> Figure:
    """Each variant's median and 68 % interval, against a band for all of them together.

    Open symbols are a fit's lighter modes. Grey crosses are fits that were left out.
    """
    rows = study.summary["variants"]
    name, pooled = next(iter(study.summary["parameters"].items()))
    figure, (ax,) = style.canvas(0.9 + 0.2 * len(rows))
    ax.axvspan(pooled["lower"], pooled["upper"], color=style.SKY, alpha=0.3, linewidth=0)
    ax.axvline(pooled["median"], color=style.BLUE, linewidth=0.7, label="Over all")
    for place, row in enumerate(rows):
        for rank, mode in enumerate(row["modes"]):
            look = {"color": "black", "marker": "o", "linestyle": ""}
            if not row["used"]:
                look |= {"color": style.GREY, "marker": "x"}
            if rank:
                look |= {"markerfacecolor": "white"}
            style.intervals(ax, [mode["parameters"][name]], np.array([place + 0.2 * rank]), **look)
    ax.set_yticks(range(len(rows)), [row["name"].capitalize() for row in rows])
    ax.set(xlabel=style.label_of(name, pooled), ylim=(len(rows) - 0.3, -0.7))
    style.legend(ax)
    return figure
