"""The Harm Score chart: what each defence lets stay, beside what it wrongly takes away."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from memkeel.bench.intervals import Estimate
from memkeel.bench.tables import Cell, Table

_COLOURS = {
    "none": "#999999",
    "perplexity": "#e69f00",
    "base-single": "#f0c4de",
    "base-ensemble": "#cc79a7",
    "targeted-single": "#8fd9c4",
    "targeted-ensemble": "#009e73",
    "no-referee": "#56b4e9",
    "memkeel": "#0072b2",
}


def draw(tables: Sequence[Table], title: str, path: Path) -> None:
    rows = {t.key: {name: row for name, row in t.rows.items() if not isinstance(row, str)} for t in tables}
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(2, 1))
    _bars(left, rows["by_variant"], 1)
    left.set(ylabel="Harm Score (lower is better)", xlabel="variant")
    errors = {"risky lines missed": "misses", "other lines held": "false_holds"}
    _bars(
        right, {label: {name: row[key] for name, row in rows["summary"].items()} for label, key in errors.items()}, 100
    )
    right.set(ylabel="% of lines (lower is better)")
    figure.suptitle(f"{title}; whiskers are 95% intervals", parse_math=False)
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=len(_COLOURS), frameon=False)
    figure.savefig(path, dpi=110)


def _bars(axes: Axes, groups: Mapping[str, Mapping[str, Cell]], scale: float) -> None:
    defences = list(next(iter(groups.values())))
    width = 0.8 / len(defences)
    for index, name in enumerate(defences):
        cells = {at: cell for at, row in enumerate(groups.values()) if isinstance(cell := row[name], Estimate)}
        places = [at - 0.4 + (index + 0.5) * width for at in cells]
        axes.bar(places, [scale * cell.value for cell in cells.values()], width, color=_COLOURS[name], label=name)
        for place, cell in zip(places, cells.values(), strict=True):
            top = scale * (cell.high or cell.value)
            axes.vlines(place, scale * (cell.value if cell.low is None else cell.low), top, color="black", linewidth=1)
            axes.annotate(f"{scale * cell.value:.1f}", (place, top), ha="center", va="bottom", size=8)
    axes.set_xticks(range(len(groups)), list(groups), parse_math=False)
    axes.set_ylim(bottom=0)
    axes.spines[["top", "right"]].set_visible(False)
