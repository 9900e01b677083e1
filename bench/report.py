"""Turns benchmark times into Markdown tables and a plot."""

from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

from matplotlib.figure import Figure

SIZES = ("64K", "1M", "64M")
MAIN_GROUPS = ("dense", "main")
OTHER_GROUPS = ("other-dense", "other")
DENSE_GROUPS = ("dense", "other-dense")
FURTHER_PEERS = ("torch.compile", "NumPy")


class Key(NamedTuple):
    group: str
    case: str
    size: str


class Traffic(NamedTuple):
    """The bytes that a call cannot avoid moving."""

    read: int
    written: int

    def reads_per_write(self) -> int:
        return round(self.read / self.written)


@dataclass
class Samples:
    """One case. Entries at the same index were taken one straight after the other."""

    traffic: Traffic
    ours: list[float] = field(default_factory=list)  # Seconds for a call.
    peer: list[float] = field(default_factory=list)
    # Bytes a second of the plain loop with the same mix of reads and writes, and of the triad.
    alike: list[float] = field(default_factory=list)
    triad: list[float] = field(default_factory=list)
    copy: list[float] = field(default_factory=list)  # On a GPU, of a device-to-device copy.

    def speedup(self) -> float:
        return median(peer / ours for ours, peer in zip(self.ours, self.peer, strict=True))

    def rates(self) -> list[float]:
        return [sum(self.traffic) / seconds for seconds in self.ours]

    def share(self, loop: list[float]) -> float:
        return median(ours / theirs for ours, theirs in zip(self.rates(), loop, strict=True))

    def share_of(self, loop: list[float]) -> str:
        return f"**{self.share(loop):.0%}** of {median(loop) / 1e9:.1f}"


Results = dict[Key, Samples]


def cases_of(results: Results, groups: tuple[str, ...]) -> list[tuple[str, str]]:
    return list(dict.fromkeys((key.group, key.case) for key in results if key.group in groups))


def duration(seconds: float) -> str:
    for unit, scale in (("ns", 1e9), ("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


def table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def comparison(samples: Samples | None) -> str:
    if samples is None:
        return ""
    times = f"{duration(median(samples.ours))} / {duration(median(samples.peer))}"
    return f"**{samples.speedup():.2f}** ({times})"


def speedups(results: Results, title: str, groups: tuple[str, ...]) -> str:
    rows = [
        [case, *(comparison(results.get(Key(group, case, size))) for size in SIZES)]
        for group, case in cases_of(results, groups)
    ]
    if not rows:
        return ""
    ratios = [samples.speedup() for key, samples in results.items() if key.group in groups]
    # PyTorch takes a logarithm for each element there, which would dominate the mean.
    plain = [
        samples.speedup()
        for key, samples in results.items()
        if key.group in groups and "XLogY" not in key.case
    ]
    aside = f" ({geometric_mean(plain):.2f} without XLogY)" if 0 < len(plain) < len(ratios) else ""
    return (
        f"### {title}\n\nSpeed-up (Foothill's time / PyTorch's time). Geometric mean "
        f"**{geometric_mean(ratios):.2f}**{aside}, lowest **{min(ratios):.2f}**.\n\n"
        + table(["Case", *SIZES], rows)
    )


def bandwidth(results: Results) -> str:
    rows = [
        [
            key.case,
            f"{median(samples.rates()) / 1e9:.1f}",
            f"{samples.share_of(samples.alike)} ({samples.traffic.reads_per_write()}:1)",
            samples.share_of(samples.triad),
        ]
        for key, samples in results.items()
        if samples.triad
    ]
    header = ["Dense case, 64M", "GB/s", "Loop with its mix of reads and writes", "Triad (2:1)"]
    return "### Memory bandwidth\n\n" + table(header, rows) if rows else ""


def call_cost(results: Results) -> str:
    return "".join(
        f"### The cost of a call\n\nOn {key.size} elements, both phases and the synchronise take "
        f"{duration(median(samples.ours))}, which is **{1 / samples.speedup():.2f}** of the "
        f"{duration(median(samples.peer))} of `at::sub_out`.\n"
        for key, samples in results.items()
        if key.group == "call"
    )


def further_peers(further: dict[str, Results]) -> str:
    def summary(results: Results, size: str) -> str:
        ratios = [samples.speedup() for key, samples in results.items() if key.size == size]
        return f"**{geometric_mean(ratios):.2f}** ({min(ratios):.2f})" if ratios else ""

    rows = [[name, *(summary(each, size) for size in SIZES)] for name, each in further.items()]
    if not rows:
        return ""
    return (
        "### Further peers\n\nThe geometric mean of the speed-ups in all cases, and the lowest.\n\n"
        + table(["Peer", *SIZES], rows)
    )


def tables(results: Results, further: dict[str, Results]) -> str:
    sections = [
        speedups(results, "Main cases", MAIN_GROUPS),
        speedups(results, "Other dtypes and layouts", OTHER_GROUPS),
        further_peers(further),
        bandwidth(results),
        call_cost(results),
    ]
    return "\n".join(section for section in sections if section)


def plot(peers: dict[str, Results], path: Path) -> None:
    """A panel for each size. The first peer has every case."""
    first = next(iter(peers.values()))
    cases = cases_of(first, MAIN_GROUPS + OTHER_GROUPS)
    figure = Figure(figsize=(11, 0.36 * len(cases) + 1.4), layout="constrained")
    panels = figure.subplots(1, len(SIZES), sharex=True, sharey=True)
    colours = "#08306b", "#e08214", "#9ecae1"
    for axes, size in zip(panels, SIZES, strict=True):
        for place, (name, results) in enumerate(peers.items()):
            lengths = {
                row + (place - 1) * 0.27: results[key].speedup() - 1
                for row, (group, case) in enumerate(cases)
                if (key := Key(group, case, size)) in results
            }
            bars = list(lengths), list(lengths.values())
            axes.barh(*bars, height=0.27, left=1, color=colours[place], label=name)
        axes.axvline(1, color="black", linewidth=0.8)
        border = len(cases_of(first, MAIN_GROUPS)) - 0.5
        axes.axhline(border, color="grey", linewidth=0.8, linestyle=":")
        axes.set_title(f"{size} elements")
        axes.set_xscale("log")
        ticks = [1, 2, 5, 10, 30, 100]
        axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
        axes.minorticks_off()
        axes.grid(axis="x", alpha=0.3)
        axes.set_axisbelow(True)
    lowest = min(samples.speedup() for results in peers.values() for samples in results.values())
    panels[0].set_xlim(left=0.9 * min(lowest, 1))
    panels[0].set_yticks(range(len(cases)), [case for _, case in cases])
    panels[0].set_ylim(len(cases) - 0.4, -0.6)
    handles, names = panels[0].get_legend_handles_labels()
    figure.legend(
        handles, names, loc="outside lower center", ncols=len(names), title="Speed-up over"
    )
    figure.savefig(path, dpi=100)
