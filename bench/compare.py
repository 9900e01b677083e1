"""Runs both benchmark programs in turns, and writes the table and the plot for the docs."""

import argparse
import importlib.metadata
import os
import re
import signal
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

from report import DENSE_GROUPS, Key, Samples, Traffic, plot, tables

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "build/release/bench"
PAGE = ROOT / "docs/performance.md"
PAIRS = 5  # Of samples, for each case in each pass.
SECONDS = 0.03  # The least time for one sample.
GENERATED = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- /results -->)", re.DOTALL)


def toolkit_info() -> dict[str, str]:
    text = subprocess.check_output([ROOT / "build/toolkit/bin/foothill", "info"], text=True)
    pairs = (line.split(":", 1) for line in text.splitlines())
    return {name: value.strip() for name, value in pairs}


def processor() -> str:
    text = subprocess.check_output(["lscpu"], text=True, env=os.environ | {"LC_ALL": "C"})
    fields = dict(re.findall(r"^\s*(Model name|L3)[^:]*:\s*([^(\n]*\w)", text, re.MULTILINE))
    return f"{fields.get('Model name', 'Unknown processor')}, L3 {fields.get('L3', 'unknown')}"


class Program:
    """A benchmark process. It is stopped between samples, because idle OpenMP threads spin."""

    def __init__(self, name: str, variables: dict[str, str]) -> None:
        self._process = subprocess.Popen(
            [PROGRAMS / name],
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        listed = (line.split("/") for line in iter(self._read, ""))
        self.traffic = {Key(*fields[:3]): Traffic(*map(int, fields[3:])) for fields in listed}

    def _read(self) -> str:
        assert self._process.stdout is not None
        line: str = self._process.stdout.readline()
        if not line:
            raise SystemExit(f"{self._process.args!r} ended with status {self._process.wait()}")
        return line.strip()

    def sample(self, key: Key, seconds: float) -> float:
        self._process.send_signal(signal.SIGCONT)
        print(seconds, "/".join(key), file=self._process.stdin, flush=True)
        elapsed = float(self._read())
        self._process.send_signal(signal.SIGSTOP)
        return elapsed

    def stream(self, inputs: int) -> float:
        """Bytes a second of the plain loop that reads this many arrays and writes one."""
        key = Key("bandwidth", f"{inputs}:1", "64M")
        return sum(self.traffic[key]) / self.sample(key, SECONDS)

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


def measure(threads: str, passes: int, pattern: str) -> dict[Key, Samples]:
    counts = dict.fromkeys(["FOOTHILL_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], threads)
    results: dict[Key, Samples] = {}
    for number in range(passes):
        print(f"pass {number + 1} of {passes}", flush=True)
        with ExitStack() as stack:
            names = ("bench_foothill", "bench_torch", "bench_foothill", "bench_foothill")
            ours, peer, alike, triad = (
                stack.enter_context(closing(Program(n, counts))) for n in names
            )
            for key, traffic in peer.traffic.items():
                if not re.search(pattern, "/".join(key)):
                    continue
                samples = results.setdefault(key, Samples(traffic))
                for _ in range(PAIRS):
                    samples.peer.append(peer.sample(key, SECONDS))
                    samples.ours.append(ours.sample(key, SECONDS))
                    if key.group in DENSE_GROUPS and key.size == "64M":
                        samples.alike.append(alike.stream(traffic.reads_per_write()))
                        samples.triad.append(triad.stream(2))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passes", type=int, default=3, help="each with fresh processes")
    parser.add_argument("--filter", default="", help="a regex of cases; the docs are left alone")
    arguments = parser.parse_args()

    info = toolkit_info()
    results = measure(info["threads"], arguments.passes, arguments.filter)
    text = (
        f"{processor()}; {info['threads']} threads, {info['instruction set']}; "
        f"PyTorch {importlib.metadata.version('torch')}; "
        f"medians of {arguments.passes * PAIRS} pairs.\n\n" + tables(results)
    )
    print(text)
    if not arguments.filter:
        PAGE.write_text(GENERATED.sub(lambda _: text, PAGE.read_text("utf-8")), "utf-8")
        plot(results, PAGE.with_suffix(".png"))
        print(f"Wrote {PAGE} and its plot.")


if __name__ == "__main__":
    main()
