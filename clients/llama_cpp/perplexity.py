"""A fully offloaded model must predict a text as well as it does on llama.cpp's CPU backend."""

import re
from collections.abc import Sequence
from itertools import product

from workspace import DTYPES, ON_CANN, ON_CPU, StepError, Workspace, print_table

TEXT = "docs/build.md"
TOLERANCE = 0.01
# A prompt goes through other kernels than single tokens do, and only those are captured in graphs.
PROMPT = ("-c", "512", "--chunks", "4")
TOKEN_BY_TOKEN = ("-c", "256", "--chunks", "1", "-b", "256", "-ub", "1")


def measure(
    work: Workspace, dtype: str, flags: Sequence[str], backend: str, variables: dict[str, str]
) -> float:
    name = "-".join(["perplexity", dtype, backend, *(flag.strip("-") for flag in flags)])
    on_cann = backend != "cpu"
    model = ["-m", str(work.model(dtype)), *flags, *(ON_CANN if on_cann else ON_CPU)]
    # Only the verbose log tells where the layers are.
    rest = ["-f", str(work.source / TEXT), "-t", str(work.threads), "--verbose"]
    result = work.run(name, [work.program("llama-perplexity"), *model, *rest], variables)
    output = result.stdout + result.stderr
    if on_cann and not re.search(r"offloaded (\d+)/\1 layers", output):
        raise StepError(f"the model was not fully offloaded. See {work.log(name)}")
    estimate = re.search(r"Final estimate: PPL = ([0-9.]+)", output)
    return float(estimate[1] if estimate else "nan")


def perplexity(work: Workspace) -> bool:
    rows = []
    passed = True
    runs: dict[str, tuple[Sequence[str], dict[str, dict[str, str]]]] = {
        "prompt": (PROMPT, {"cann": {}}),
        "token by token": (TOKEN_BY_TOKEN, {"cann": {}, "graph": work.graph_mode()}),
    }
    for dtype, attention, run in product(DTYPES, ("on", "off"), runs):
        tokens, backends = runs[run]
        flags = ["-fa", attention, *tokens]
        cpu = measure(work, dtype, flags, "cpu", {})
        for backend, variables in backends.items():
            cann = measure(work, dtype, flags, backend, variables)
            difference = cann / cpu - 1
            passed &= abs(difference) <= TOLERANCE
            figures = [f"{cann:.4f}", f"{cpu:.4f}", f"{difference:+.2%}"]
            rows.append([dtype, attention, run, backend, *figures])
    header = ["Weights", "Flash attention", "Run", "Mode", "CANN", "CPU", "Difference"]
    print_table(header, rows)
    return passed
