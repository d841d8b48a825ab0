"""The posterior and the sampler, for any method."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hpcblr.analysis.summary import weigh
from hpcblr.analysis.verdict import named_columns
from hpcblr.base import InputError
from hpcblr.parameters import Distribution
from hpcblr.parameters.priors import normal
from hpcblr.report.figures import style
from hpcblr.report.figures.view import View
from hpcblr.report.summary import ordered
from hpcblr.sampling.levels import shell_of

PER_FIGURE = 15


def corner(view: View, parameters: list[str] | None = None) -> Figure:
    """The joint posterior, by mode.

    Contours hold 68 % and 95 % of each mode, and crosses mark any true values.
    """
    samples, header = view.posterior, view.result.record.header
    names = parameters or [n for n in header.watched if np.ptp(samples[n])][:4] or header.watched
    for name in set(names) - set(samples):
        raise InputError(f"{name} was not sampled; choose from {', '.join(samples)}")
    n, chosen = len(names), [mode.holds(samples) for mode in view.modes]
    ends = [
        [style.span(samples[name][c], margin=0.03) for c in chosen if c.any()] for name in names
    ]
    ranges = [(np.min(each), np.max(each)) for each in ends]
    figure, flat = style.canvas(style.WIDTH if n > 1 else 2.2, n, n)
    figure.set_size_inches(figure.get_size_inches() * max(n / 4, 1))
    figure.set_layout_engine("constrained", w_pad=0.01, h_pad=0.01, wspace=0, hspace=0)
    axes = flat.reshape(n, n)
    for row, column in np.ndindex(n, n):
        ax, x, y = axes[row, column], samples[names[column]], samples[names[row]]
        if column > row:
            ax.remove()
            continue
        for mode, inside in zip(view.modes, chosen, strict=True):
            if row == column:
                counts, edges = np.histogram(x[inside], 32, ranges[row])
                ax.stairs(counts, edges, label=mode.label, **style.lined(mode.series))
            elif inside.sum() > 50:
                style.contours(ax, x[inside], y[inside], mode.summary["ess"], mode.series)
        truths = [header.truth.get(names[i], np.nan) for i in (column, row)]
        if row == column:
            ax.axvline(truths[0], color="black", linewidth=0.7)
            ax.set_yticks([])
        else:
            ax.plot(*truths, "+", color="black", markersize=6, zorder=5)
            ax.set_ylim(ranges[row])
            ax.yaxis.set_major_locator(MaxNLocator(3, prune="upper"))
        ax.set_xlim(ranges[column])
        ax.xaxis.set_major_locator(MaxNLocator(3, prune="upper"))
        ax.tick_params(labelbottom=row == n - 1, labelleft=column == 0, length=2)
        ax.tick_params("x", labelrotation=45 * (n > 2))
        if row == n - 1:
            ax.set_xlabel(_two_lines(view, names[column]))
        if column == 0:
            ax.set_ylabel(_two_lines(view, names[row]) if row else "Density")
    if view.modes[1:]:
        figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="upper right")
    figure.align_labels()
    return figure


def _two_lines(view: View, name: str) -> str:
    return style.label_of(name, view.entry(name)).replace(" [", "\n[")


def with_priors(view: View) -> list[str]:
    """The parameters whose priors can be drawn, the most important first."""
    header = view.result.record.header
    names = [n for n in header.columns if "shape" in header.priors.get(n, {})]
    if header.method == "single-epoch":  # the prior on the lag reshapes that on the size
        names = [n for n in (*names, "tau_mean") if n not in ("mu", "r_0")]
    return ordered(view.summary, dict.fromkeys(names))


def posteriors(view: View, page: int = 0) -> Figure:
    """Each parameter's posterior density over its prior.

    A posterior that follows its prior has learnt nothing from the data.
    """
    names = with_priors(view)[page * PER_FIGURE :][:PER_FIGURE]
    columns = min(len(names), 3)
    rows = -(-len(names) // columns)
    figure, axes = style.canvas(0.95 * rows + 0.5, rows, columns)
    for ax, name in zip(axes, names, strict=False):
        _over_prior(ax, view, name)
    for ax in axes[len(names) :]:
        ax.remove()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.supylabel("Probability density", fontsize=8)
    return figure


def _over_prior(ax: Axes, view: View, name: str) -> None:
    header, entry = view.result.record.header, view.entry(name)
    if name in header.priors:
        prior = header.free_priors()[name]
        logarithmic = prior.shape == "log_uniform"
        if logarithmic:
            prior = Distribution("uniform", np.log10(prior.low), np.log10(prior.high))
    else:
        prior, logarithmic = (
            normal(np.log10(header.setup["size.lag"]), header.setup["size.width"]),
            True,
        )
    scale = np.log10 if logarithmic else np.asarray
    ends = prior.low, prior.high
    if prior.shape == "normal":
        ends = (
            max(ends[0], prior.centre - 4 * prior.width),
            min(ends[1], prior.centre + 4 * prior.width),
        )
    values, grid = scale(view.posterior[name]), np.linspace(*ends, 400)
    low, high = style.span(values, margin=0.5)
    if high - low > 0.3 * np.ptp(ends):
        low, high = min(ends[0], values.min()), max(ends[1], values.max())
    edges = np.linspace(max(low, prior.low), min(high, prior.high), 25)
    density = np.exp(prior.log_density(grid))
    style.histogram(ax, values, edges, fill=True, color=style.SKY, label="Posterior")
    ax.plot(grid, density / np.trapezoid(density, grid), "--", color="black", label="Prior")
    if view.against and name in view.against.posterior:
        other = scale(view.against.posterior[name])
        style.histogram(ax, other, edges, color=style.ORANGE, label="Reference fit")
    shown = entry | {"label": rf"\log\,{entry['label']}"} if logarithmic else entry
    ax.set(xlim=edges[[0, -1]], yticks=[], xlabel=style.label_of(name, shown))
    ax.xaxis.set_major_locator(MaxNLocator(3 if 0.5 < np.ptp(edges) < 1000 else 2, min_n_ticks=1))


def levels(view: View) -> Figure:
    """The sampler's levels, and the posterior weight between each and the next.

    The weight should fall to nothing well before the deepest level, at the left.
    """
    record = view.plain.record
    weighting, thresholds = weigh(record, None), record.state.thresholds
    shells = shell_of(weighting.samples.log_l, thresholds)
    weights = np.bincount(shells, weighting.weights, len(thresholds))
    figure, (top, bottom) = style.canvas(3.2, 2, sharex=True)
    below = (weighting.samples.log_l.max() - thresholds[1:]) / weighting.temperature
    top.semilogy(weighting.log_x[1:], below, marker="o", markersize=2, color=style.BLUE)
    top.invert_yaxis()
    top.set_ylabel(r"$(\ln L_\mathrm{max} - \ln L)\,/\,T$")
    bottom.plot(weighting.log_x, weights, marker="o", markersize=2, color=style.BLUE)
    bottom.set(xlabel=r"$\ln X$, the prior mass above the level", ylabel="Posterior weight")
    figure.align_ylabels()
    return figure


def weights(view: View) -> Figure:
    """The importance weights, heaviest first. A few samples should not hold much of the total."""
    ranked = np.sort(view.plain.weights())[::-1]
    figure, (ax,) = style.canvas(2.2)
    ax.semilogx(np.arange(len(ranked)) + 1, ranked.cumsum(), color=style.BLUE)
    ax.set(xlabel="Number of samples", ylabel="Their share of the weight")
    return figure


def temperature(view: View) -> Figure:
    """The result against the temperature, by mode; the line marks the run's own.

    Open symbols rest on fewer than 50 effective samples.
    """
    record, ladder = view.plain.record, np.array(view.plain.ladder())
    name, several = record.header.watched[0], bool(view.modes[1:])
    figure, axes = style.canvas(2.3 + several, 1 + several, sharex=True)
    found = np.full((len(view.modes), 5, len(ladder)), np.nan)
    for step, t in enumerate(ladder):
        whole = weigh(record, t)
        columns = named_columns(record, whole)
        for mode in view.modes:
            inside = mode.holds(columns)
            if share := whole.weights @ inside:
                part = whole.within(inside) if several else whole
                quantiles = part.quantiles(columns[name], np.array([0.16, 0.5, 0.84]))
                found[mode.series, :, step] = *quantiles, share, part.ess(columns[name])
    for mode, (low, middle, high, share, ess) in zip(view.modes, found, strict=True):
        look = style.marked(mode.series) | style.lined(mode.series)
        axes[0].errorbar(ladder, middle, [middle - low, high - middle], label=mode.label, **look)
        thin = style.marked(mode.series) | {"markerfacecolor": "white", "zorder": 4}
        axes[0].plot(ladder[ess < 50], middle[ess < 50], markersize=4, **thin)
        if several:
            axes[1].plot(ladder, share, **look)
            axes[1].set(ylabel="Weight", ylim=(-0.05, 1.05))
    for ax in axes:
        ax.axvline(view.plain.temperature, color=style.GREY, linewidth=0.6, zorder=0)
    axes[0].set(xscale="log", ylabel=style.label_of(name, view.entry(name)))
    axes[-1].set_xticks(ladder, [f"{float(f'{t:.2g}'):g}" for t in ladder])
    axes[-1].set_xticks([], minor=True)
    axes[-1].set_xlabel("Temperature $T$")
    if several:
        style.legend(axes[0], 2)
    return figure
