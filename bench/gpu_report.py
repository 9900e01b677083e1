"""Turns the GPU benchmark's times into Markdown, and judges them against the targets."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import geometric_mean, median

from report import MAIN_GROUPS, OTHER_GROUPS, Key, Results, duration, speedups, table

LEAST_SHARE_OF_COPY = 0.9
LEAST_MEAN_SPEEDUP = 1.3
LEAST_SPEEDUP = 0.95

COUNTED = """\
Device time is what a batch of calls adds to a stream that is still busy while they are enqueued.
It counts each kernel and the gap to the next, and no host time on either side. A plain batch
starts on an idle stream, so small cases time the host, which for PyTorch includes Python.
Neither side uses a CUDA graph.
"""


@dataclass
class Findings:
    copy_bytes: int
    device: Results = field(default_factory=dict)
    plain: Results = field(default_factory=dict)
    host: Results = field(default_factory=dict)
    # The pairs in which a plain batch had to stand in for the device time of either side.
    not_ahead: Counter[Key] = field(default_factory=Counter)


def label(key: Key) -> str:
    return f"{key.case}, {key.size}"


def targets(found: Findings) -> str:
    rows = []

    def judge(target: str, measured: str, met: bool) -> None:
        rows.append([target, measured, "**met**" if met else "**missed**"])

    if shares := {key: each.share(each.copy) for key, each in found.device.items() if each.copy}:
        share, key = min((share, key) for key, share in shares.items())
        judge(
            f"Dense 64M cases reach {LEAST_SHARE_OF_COPY:.0%} of the copy's bandwidth",
            f"lowest of {len(shares)}: {share:.1%} ({key.case})",
            share >= LEAST_SHARE_OF_COPY,
        )
    if main := {k: each.speedup() for k, each in found.device.items() if k.group in MAIN_GROUPS}:
        mean = geometric_mean(main.values())
        judge(
            f"Main cases: a geometric mean of {LEAST_MEAN_SPEEDUP} times PyTorch, in device time",
            f"mean of {len(main)}: {mean:.3f}",
            mean >= LEAST_MEAN_SPEEDUP,
        )
        ratio, key = min((ratio, key) for key, ratio in main.items())
        judge(
            f"Main cases: none below {LEAST_SPEEDUP}, in device time",
            f"lowest: {ratio:.3f} ({label(key)})",
            ratio >= LEAST_SPEEDUP,
        )
    for each in found.host.values():
        judge(
            "No more host time for a call than PyTorch from Python",
            f"{1 / each.speedup():.3f} of PyTorch's",
            each.speedup() >= 1,
        )
    return "### Targets\n\n" + table(["Target", "Measured", "Result"], rows) if rows else ""


def stand_ins(found: Findings) -> str:
    cases = "; ".join(
        f"{label(key)} ({count} of {len(found.device[key].ours)})"
        for key, count in found.not_ahead.items()
    )
    return cases and (
        "In some pairs a side did not get ahead of its stream, and its plain batch stands in for "
        f"its device time: {cases}.\n"
    )


def bandwidth(found: Findings) -> str:
    rows = [
        [key.case, f"{median(each.rates()) / 1e9:.1f}", each.share_of(each.copy)]
        for key, each in found.device.items()
        if each.copy
    ]
    if not rows:
        return ""
    return (
        "### Memory bandwidth\n\nBytes read plus bytes written. The yardstick is the faster of "
        f"`aclrtMemcpyAsync` and PyTorch's `copy_`, on {found.copy_bytes >> 20} MiB.\n\n"
        + table(["Dense case, 64M", "GB/s", "Device-to-device copy"], rows)
    )


def host_time(found: Findings) -> str:
    return "".join(
        f"### Host time for a call\n\nOn {key.size} elements and without the synchronise, both "
        f"phases take {duration(median(each.ours))}, which is **{1 / each.speedup():.2f}** of the "
        f"{duration(median(each.peer))} of `torch.sub`. PyTorch's time includes Python's dispatch, "
        "which a C++ caller would not pay.\n"
        for key, each in found.host.items()
    )


def render(found: Findings) -> str:
    sections = [
        targets(found),
        COUNTED if found.device else "",
        stand_ins(found),
        speedups(found.device, "Main cases, device time", MAIN_GROUPS),
        speedups(found.device, "Other dtypes and layouts, device time", OTHER_GROUPS),
        bandwidth(found),
        host_time(found),
        speedups(found.plain, "Main cases, plain batches (PyTorch's include Python)", MAIN_GROUPS),
    ]
    return "\n".join(section for section in sections if section)
