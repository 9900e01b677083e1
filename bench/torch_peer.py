"""The peer of the GPU benchmark, in Python so that any build of PyTorch will do.

It reads the line that `bench_foothill --describe` prints, and then the requests of batches.py.
"""

import argparse
import json
import sys
from collections.abc import Callable
from time import perf_counter
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]

Call = Callable[[], object]
Json = dict[str, Any]


def make_tensor(operand: Json, device: str) -> torch.Tensor:
    dtype = getattr(torch, operand["dtype"])
    storage = torch.empty(operand["storage_elements"], dtype=dtype, device=device)
    # Floating values lie in [1, 2), as ours do.
    if dtype.is_complex:
        torch.view_as_real(storage).uniform_(1, 2)
    elif dtype.is_floating_point:
        storage.uniform_(1, 2)
    else:
        storage.random_()
    return storage.as_strided(operand["shape"], operand["strides"])


def prepare(description: Json, name: str, device: str) -> Call:
    case = description["cases"][name]
    value, other = description["addcdiv_value"], description["scalar_other"]
    match case["op"], [make_tensor(operand, device) for operand in case["operands"]]:
        case "sub", [a, b, out]:
            alpha = 1 if case["alpha"] == 1 else case["alpha"]
            return lambda: torch.sub(a, b, alpha=alpha, out=out)
        case "sub_in_place", [a, b]:
            return lambda: a.sub_(b)
        case "addcdiv", [a, b, c, out]:
            return lambda: torch.addcdiv(a, b, c, value=value, out=out)
        case "le_scalar", [a, out]:
            return lambda: torch.le(a, other, out=out)
        case "xlogy", [a, out]:
            return lambda: torch.xlogy(a, other, out=out)
    raise SystemExit(f"The peer has no operator {case['op']}.")


def serve(device: str) -> None:
    description = json.loads(sys.stdin.readline())
    synchronize = torch.get_device_module(device).synchronize
    floats = description["copy_bytes"] // 4
    source = torch.empty(floats, dtype=torch.float32, device=device).uniform_(1, 2)
    target = torch.empty_like(source)
    print(flush=True)  # It is ready, and has no cases of its own to list.

    current: dict[str, Call] = {}
    for request in sys.stdin:
        *numbers, name = request.strip().split(" ", 3)
        rounds, copies, calls = map(int, numbers)
        if name not in current:
            current.clear()
            current[name] = prepare(description, name, device)
            synchronize()
        call = current[name]
        times = []
        for _ in range(rounds):
            start = perf_counter()
            for _ in range(copies):
                target.copy_(source)
            for _ in range(calls):
                call()
            enqueued = perf_counter() - start
            synchronize()
            times.append((enqueued, perf_counter() - start))
        del call  # Or the next case would be allocated beside this one.
        print(json.dumps(times), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--version", action="store_true", help="check the device, print and stop")
    arguments = parser.parse_args()
    if arguments.device == "cuda" and not torch.cuda.is_available():
        reason = "finds no GPU" if torch.version.cuda else "was built without CUDA"
        raise SystemExit(f"PyTorch {torch.__version__} {reason}.")
    if arguments.version:
        print(torch.__version__)
        return
    with torch.inference_mode():
        serve(arguments.device)


if __name__ == "__main__":
    main()
