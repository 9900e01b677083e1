"""A fully offloaded model must predict a text as well as it does on llama.cpp's CPU backend."""

import re
from itertools import product

from workspace import DTYPES, ON_CANN, ON_CPU, StepError, Workspace, print_table

TEXT = "docs/build.md"
TOKENS = ("-c", "512", "--chunks", "4")
TOLERANCE = 0.01


def measure(work: Workspace, dtype: str, attention: str, on_cann: bool) -> float:
    name = f"perplexity-{dtype}-fa-{attention}-{'cann' if on_cann else 'cpu'}"
    model = ["-m", str(work.model(dtype)), "-fa", attention, *(ON_CANN if on_cann else ON_CPU)]
    # Only the verbose log tells where the layers are.
    rest = ["-f", str(work.source / TEXT), *TOKENS, "-t", str(work.threads), "--verbose"]
    result = work.run(name, [work.program("llama-perplexity"), *model, *rest])
    output = result.stdout + result.stderr
    if on_cann and not re.search(r"offloaded (\d+)/\1 layers", output):
        raise StepError(f"the model was not fully offloaded. See {work.log(name)}")
    estimate = re.search(r"Final estimate: PPL = ([0-9.]+)", output)
    return float(estimate[1] if estimate else "nan")


def perplexity(work: Workspace) -> bool:
    rows = []
    passed = True
    for dtype, attention in product(DTYPES, ("on", "off")):
        cann = measure(work, dtype, attention, on_cann=True)
        cpu = measure(work, dtype, attention, on_cann=False)
        difference = cann / cpu - 1
        passed &= abs(difference) <= TOLERANCE
        rows.append([dtype, attention, f"{cann:.4f}", f"{cpu:.4f}", f"{difference:+.2%}"])
    print_table(["Weights", "Flash attention", "CANN", "CPU", "Difference"], rows)
    return passed
