"""Times every out-of-place operator beside PyTorch, and writes the results to the docs."""

import argparse
import importlib.metadata
import sys
from pathlib import Path
from statistics import geometric_mean, median

from compare import GENERATED, ROOT, THREAD_COUNTS, processor
from programs import PAIRS, Command, take_turns, toolkit_info
from report import Results, Samples, duration, table

PAGE = ROOT / "docs/results/pointwise.md"
# It takes the operators and their counterparts from the parity suite's descriptions.
WORKER = ROOT / "tests/parity/sweep_worker.py"
SECONDS = 0.01  # The least time for one sample.
DTYPES = ("f32", "f16", "bf16", "f64")
SLOW = 0.9
OPERATORS_IN_A_ROW = 2

# A key's group says whether PyTorch has a preallocated output, and its size holds the dtype.
ALLOCATES = "allocates"


def measure(variables: dict[str, str], passes: int, pattern: str) -> Results:
    sides = [Command([sys.executable, WORKER, side], variables) for side in ("pytorch", "foothill")]
    results: Results = {}
    for key, (peer, ours) in take_turns(sides, passes, pattern):
        samples = results.setdefault(key, Samples(peer.traffic[key]))
        samples.peer.append(float(peer.ask(key, SECONDS)))
        samples.ours.append(float(ours.ask(key, SECONDS)))
    if not results:
        raise SystemExit(f"No case matches {pattern!r}.")
    return results


def means(results: Results) -> str:
    def mean(dtypes: tuple[str, ...], preallocated_only: bool) -> str:
        speedups = [
            samples.speedup()
            for key, samples in results.items()
            if key.size in dtypes and not (preallocated_only and key.group == ALLOCATES)
        ]
        return f"**{geometric_mean(speedups):.2f}** ({len(speedups)})" if speedups else ""

    columns = [DTYPES, *((dtype,) for dtype in DTYPES)]
    rows = [
        [title, *(mean(dtypes, preallocated_only) for dtypes in columns)]
        for title, preallocated_only in (("All", False), ("PyTorch has `out=`", True))
    ]
    return table(["Geometric mean (cases)", "All dtypes", *DTYPES], rows)


def slow_cases(results: Results) -> str:
    rows = [
        [
            key.case,
            key.size,
            f"{each.speedup():.2f}",
            *map(duration, map(median, (each.ours, each.peer))),
        ]
        for key, each in sorted(results.items(), key=lambda item: item[1].speedup())
        if each.speedup() < SLOW
    ]
    return (
        table(["Operator", "Dtype", "Speed-up", "Foothill", "PyTorch"], rows) if rows else "None.\n"
    )


def all_cases(results: Results) -> str:
    speedups: dict[str, dict[str, str]] = {}
    for key, samples in results.items():
        name = f"{key.case} †" if key.group == ALLOCATES else key.case
        speedups.setdefault(name, {})[key.size] = f"{samples.speedup():.2f}"
    cells = [[name, *(each.get(d, "") for d in DTYPES)] for name, each in speedups.items()]
    height = -(-len(cells) // OPERATORS_IN_A_ROW)
    cells += [[""] * (1 + len(DTYPES))] * (height * OPERATORS_IN_A_ROW - len(cells))
    rows = [[cell for group in cells[row::height] for cell in group] for row in range(height)]
    return table(["Operator", *DTYPES] * OPERATORS_IN_A_ROW, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--toolkit", type=Path, default=ROOT / "build/toolkit")
    add("--passes", type=int, default=2, help="each with fresh processes")
    add("--filter", default="", help="a regex of cases, such as Sin/f32; the docs are left alone")
    arguments = parser.parse_args()
    if arguments.passes < 1:
        parser.error("--passes must be at least 1")

    variables = {"ASCEND_HOME_PATH": str(arguments.toolkit.resolve()), "FOOTHILL_DEVICE": "cpu"}
    info = toolkit_info(Command([arguments.toolkit / "bin/foothill"], variables))
    variables |= dict.fromkeys(THREAD_COUNTS, info["threads"])
    results = measure(variables, arguments.passes, arguments.filter)

    machine = f"{processor()}; {info['threads']} threads, {info['instruction set']}"
    version = importlib.metadata.version("torch")
    text = "\n".join(
        [
            f"{machine}; PyTorch {version}; medians of {arguments.passes * PAIRS} pairs.\n",
            means(results),
            f"### Under {SLOW}\n",
            slow_cases(results),
            "### Every operator\n",
            all_cases(results),
        ]
    )
    print(text)
    if not arguments.filter:
        PAGE.write_text(GENERATED.sub(lambda _: text, PAGE.read_text("utf-8")), "utf-8")
        print(f"Wrote {PAGE}.")


if __name__ == "__main__":
    main()
