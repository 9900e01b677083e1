"""torch.compile or NumPy, as further peers of the core benchmark.

It reads the line that `bench_foothill --describe` prints, and then requests as bench_torch does.
"""

import argparse
import json
import sys
from collections.abc import Callable
from functools import partial
from timeit import timeit
from typing import Any

import numpy as np  # type: ignore[import-not-found, unused-ignore]
import torch  # type: ignore[import-not-found, unused-ignore]
from torch_peer import Call, Json, make_tensor


def compiled(description: Json, case: Json) -> Call:
    """Inductor fuses the copy with the formula, so the result is written once."""
    alpha, value, other = case["alpha"], description["addcdiv_value"], description["scalar_other"]
    formulas: dict[str, Callable[..., Any]] = {
        "sub": lambda a, b, out: out.copy_(a - b if alpha == 1 else torch.sub(a, b, alpha=alpha)),
        "sub_in_place": lambda a, b: a.sub_(b),
        "addcdiv": lambda a, b, c, out: out.copy_(torch.addcdiv(a, b, c, value=value)),
        "le_scalar": lambda a, out: out.copy_(a <= other),
        "xlogy": lambda a, out: out.copy_(torch.xlogy(a, other)),
    }
    # After a few recompilations of one function, PyTorch would stop compiling it.
    torch.compiler.reset()
    function = torch.compile(formulas[case["op"]], fullgraph=True, dynamic=False)
    return partial(function, *(make_tensor(operand, "cpu") for operand in case["operands"]))


def in_numpy(description: Json, case: Json) -> Call:
    """Every step writes into the output, so that nothing is allocated."""
    alpha, value, other = case["alpha"], description["addcdiv_value"], description["scalar_other"]
    match case["op"], [make_tensor(operand, "cpu").numpy() for operand in case["operands"]]:
        case "sub", [a, b, out] if alpha == 1:
            return lambda: np.subtract(a, b, out)
        case "sub", [a, b, out]:
            return lambda: np.subtract(a, np.multiply(b, alpha, out), out)
        case "sub_in_place", [a, b]:
            return lambda: np.subtract(a, b, a)
        case "addcdiv", [a, b, c, out]:
            return lambda: np.add(a, np.divide(np.multiply(b, value, out), c, out), out)
        case "le_scalar", [a, out]:
            return lambda: np.less_equal(a, other, out)
        case "xlogy", [a, out]:
            return lambda: np.multiply(a, float(np.log(other)), out)
    raise SystemExit(f"The peer has no operator {case['op']}.")


def mean_seconds(call: Call, seconds: float) -> float:
    """The first call warms up, and tells how many fill the time."""
    calls = int(seconds / timeit(call, number=1)) + 1
    return timeit(call, number=calls) / calls


def serve(peer: str) -> None:
    description = json.loads(sys.stdin.readline())
    for name, case in description["cases"].items():
        if peer != "NumPy" or all(operand["dtype"] != "bfloat16" for operand in case["operands"]):
            print(f"{name}/0/0")
    print(flush=True)

    current: dict[str, Call] = {}
    for request in sys.stdin:
        seconds, name = request.strip().split(" ", 1)
        if name not in current:
            current.clear()
            prepare = in_numpy if peer == "NumPy" else compiled
            current[name] = prepare(description, description["cases"][name])
            current[name]()
        print(mean_seconds(current[name], float(seconds)), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["torch.compile", "NumPy"])
    with torch.inference_mode():
        serve(parser.parse_args().peer)


if __name__ == "__main__":
    main()
