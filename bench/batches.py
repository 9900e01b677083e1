"""The GPU benchmark: times batches of asynchronous calls, in the same way on both sides.

A request is `ROUNDS COPIES CALLS NAME`. In each round the program enqueues that many
device-to-device copies, then that many calls of the named case, and synchronises once. It answers
with a line of JSON: for each round, the seconds until all was enqueued and until all had finished.

A small kernel is over before the host has launched the next, so a plain batch of them would time
Python. A CUDA graph would take the host out, but for PyTorch alone, and its launches are cheaper
on the device too. Instead both sides queue the batch behind copies that outlast the enqueuing.
What the batch adds to the time of those copies is the device's time for ordinary launches.
"""

import json
import math
import sys
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

from gpu_report import Findings, render
from programs import Command, Program, take_turns
from report import DENSE_GROUPS, Key, Samples

ROUNDS = 3  # For each figure of a sample, after one that warms up.
HOST_ROUNDS = 20
BATCH_SECONDS = 0.005
# Of calls, and of copies. The host blocks once about a thousand launches are waiting.
LONGEST_BATCH = 256
HEAD_START = 1.5  # How long the copies last, as a multiple of the time to enqueue the calls.


class Times(NamedTuple):
    enqueued: float
    finished: float


class PerCall(NamedTuple):
    plain: float  # In a batch that starts on an idle device.
    device: float | None  # None if the host did not get ahead of the device.


def run(program: Program, key: Key, copies: int = 0, calls: int = 0, rounds: int = ROUNDS) -> Times:
    """The round that is dropped compiles the kernel, and wins the GPU from the other process."""
    enqueued, finished = zip(
        *json.loads(program.ask(key, rounds + 1, copies, calls))[1:], strict=True
    )
    return Times(median(enqueued), median(finished))


def count_to_fill(seconds: float, each: float) -> int:
    return min(math.ceil(seconds / each), LONGEST_BATCH)


def time_calls(program: Program, key: Key) -> PerCall:
    calls = count_to_fill(BATCH_SECONDS, run(program, key, calls=1).finished)
    plain = run(program, key, calls=calls)
    copies = count_to_fill(HEAD_START * plain.enqueued, run(program, key, copies=1).finished)
    # One more, to cover the enqueuing of the copies themselves.
    alone = run(program, key, copies=copies + 1)
    behind = run(program, key, copies=copies + 1, calls=calls)
    ahead = behind.enqueued < alone.finished < behind.finished
    return PerCall(
        plain.finished / calls, (behind.finished - alone.finished) / calls if ahead else None
    )


def time_host(program: Program, key: Key) -> float:
    return run(program, key, calls=LONGEST_BATCH, rounds=HOST_ROUNDS).enqueued / LONGEST_BATCH


def time_copy(program: Program, key: Key) -> float:
    copies = count_to_fill(BATCH_SECONDS, run(program, key, copies=1).finished)
    return run(program, key, copies=copies).finished / copies


def peer_command(device: str, variables: dict[str, str]) -> Command:
    script = Path(__file__).resolve().with_name("torch_peer.py")
    return Command([sys.executable, script, device], variables)


def compare(foothill: Command, torch: Command, passes: int, pattern: str) -> str:
    description = foothill.plus("--describe").output()
    found = Findings(copy_bytes=json.loads(description)["copy_bytes"])
    commands = [foothill.plus("--batches"), replace(torch, first_line=description)]
    for key, (ours, peer) in take_turns(commands, passes, pattern):
        traffic = ours.traffic[key]
        if key.group == "call":
            host = found.host.setdefault(key, Samples(traffic))
            host.peer.append(time_host(peer, key))
            host.ours.append(time_host(ours, key))
            continue

        peer_times, our_times = time_calls(peer, key), time_calls(ours, key)
        plain = found.plain.setdefault(key, Samples(traffic))
        plain.peer.append(peer_times.plain)
        plain.ours.append(our_times.plain)
        device = found.device.setdefault(key, Samples(traffic))
        device.peer.append(peer_times.device or peer_times.plain)
        device.ours.append(our_times.device or our_times.plain)
        if peer_times.device is None or our_times.device is None:
            found.not_ahead[key] += 1
        if key.group in DENSE_GROUPS and key.size == "64M":
            fastest = min(time_copy(peer, key), time_copy(ours, key))
            device.copy.append(2 * found.copy_bytes / fastest)

    if not found.host and not found.device:
        raise SystemExit(f"No case matches {pattern!r}.")
    return render(found)
