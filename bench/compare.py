"""Runs Foothill and PyTorch in turns. On the CPU, writes the table and the plot for the docs."""

import argparse
import importlib.metadata
import os
import re
import subprocess
import sys
from pathlib import Path

import batches
from programs import PAIRS, Command, Program, take_turns, toolkit_info
from report import DENSE_GROUPS, FURTHER_PEERS, Key, Results, Samples, plot, tables

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/results/core.md"
SECONDS = 0.03  # The least time for one sample.
THREAD_COUNTS = ("FOOTHILL_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
GENERATED = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- /results -->)", re.DOTALL)


def processor() -> str:
    text = subprocess.check_output(["lscpu"], text=True, env=os.environ | {"LC_ALL": "C"})
    fields = dict(re.findall(r"^\s*(Model name|L3)[^:]*:\s*([^(\n]*\w)", text, re.MULTILINE))
    return f"{fields.get('Model name', 'Unknown processor')}, L3 {fields.get('L3', 'unknown')}"


def sample(program: Program, key: Key) -> float:
    return float(program.ask(key, SECONDS))


def stream(program: Program, inputs: int) -> float:
    """Bytes a second of the plain loop that reads this many arrays and writes one."""
    key = Key("bandwidth", f"{inputs}:1", "64M")
    return sum(program.traffic[key]) / sample(program, key)


def measure(foothill: Command, torch: Command, passes: int, pattern: str) -> Results:
    results: Results = {}
    commands = [torch, foothill, foothill, foothill]
    for key, (peer, ours, alike, triad) in take_turns(commands, passes, pattern):
        samples = results.setdefault(key, Samples(peer.traffic[key]))
        samples.peer.append(sample(peer, key))
        samples.ours.append(sample(ours, key))
        if key.group in DENSE_GROUPS and key.size == "64M":
            samples.alike.append(stream(alike, samples.traffic.reads_per_write()))
            samples.triad.append(stream(triad, 2))
    return results


def measure_further(foothill: Command, pattern: str) -> dict[str, Results]:
    """In one pass, since compiling a case and NumPy's f16 take seconds."""
    script = Path(__file__).resolve().with_name("further_peers.py")
    description = foothill.plus("--describe").output()
    # Inductor's pool of compilers would go on running while the peer is stopped.
    variables = foothill.variables | {"TORCHINDUCTOR_COMPILE_THREADS": "1"}
    peers = [
        Command([sys.executable, script, name], variables, description) for name in FURTHER_PEERS
    ]
    results: dict[str, Results] = {name: {} for name in FURTHER_PEERS}
    for key, (*programs, ours) in take_turns([*peers, foothill], 1, pattern):
        for name, peer in zip(FURTHER_PEERS, programs, strict=True):
            if key in peer.traffic and key.group != "call":
                samples = results[name].setdefault(key, Samples(ours.traffic[key]))
                samples.peer.append(sample(peer, key))
                samples.ours.append(sample(ours, key))
    return results


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--peer", choices=["python"], help="implied by cuda; on the CPU, rehearses that benchmark")
    add("--programs", type=Path, default=ROOT / "build/release/bench", help="has bench_foothill")
    add("--foothill", type=Path, help="bin/foothill of the toolkit whose libraries are measured")
    add("--output", type=Path, help="a file for the Markdown; the docs are left alone")
    add("--passes", type=int, default=3, help="each with fresh processes")
    add("--filter", default="", help="a regex of cases; the docs are left alone")
    add("--further", action="store_true", help="with --filter, time torch.compile and NumPy too")
    arguments = parser.parse_args()
    if arguments.passes < 1:
        parser.error("--passes must be at least 1")
    return arguments


def library_path(tool: Path) -> str:
    """The bandwidth loops link Highway, which a machine may have only inside the toolkit."""
    libraries = tool.resolve().parent.parent / "lib64"
    folders = [str(libraries), str(libraries / "foothill"), os.environ.get("LD_LIBRARY_PATH")]
    return os.pathsep.join(filter(None, folders))


def main() -> None:
    arguments = parse_arguments()
    programs = arguments.programs.resolve()
    batched = arguments.device == "cuda" or arguments.peer == "python"
    device = {"FOOTHILL_DEVICE": arguments.device} if batched else {}
    tool = (arguments.foothill or ROOT / "build/toolkit/bin/foothill").resolve()
    info = toolkit_info(Command([tool], device))
    if info["back end"] != arguments.device:
        raise SystemExit(f"Foothill's back end is {info['back end']}, not {arguments.device}.")

    if arguments.device == "cuda":
        machine, counts = info["gpu 0"], {}
    else:
        machine = f"{processor()}; {info['threads']} threads, {info['instruction set']}"
        counts = dict.fromkeys(THREAD_COUNTS, info["threads"])
    libraries = {"LD_LIBRARY_PATH": library_path(tool)} if arguments.foothill else {}
    foothill = Command([programs / "bench_foothill"], device | counts | libraries)

    results: Results = {}
    further: dict[str, Results] = {}
    if batched:
        torch = batches.peer_command(arguments.device, counts)
        version = torch.plus("--version").output()
        body = batches.compare(foothill, torch, arguments.passes, arguments.filter)
    else:
        torch = Command([programs / "bench_torch"], counts)
        version = importlib.metadata.version("torch")
        results = measure(foothill, torch, arguments.passes, arguments.filter)
        if not arguments.filter or arguments.further:
            further = measure_further(foothill, arguments.filter)
        body = tables(results, further)

    text = f"{machine}; PyTorch {version}; medians of {arguments.passes * PAIRS} pairs.\n\n{body}"
    print(text)
    if arguments.output:
        arguments.output.write_text(text, "utf-8")
    elif not batched and not arguments.filter:
        PAGE.write_text(GENERATED.sub(lambda _: text, PAGE.read_text("utf-8")), "utf-8")
        plot({"PyTorch": results, **further}, PAGE.with_suffix(".png"))
        print(f"Wrote {PAGE} and its plot.")


if __name__ == "__main__":
    main()
