"""A short prompt and generation under `foothill check`."""

import json
from collections import Counter
from itertools import product

from workspace import DTYPES, ON_CANN, StepError, Workspace, print_table

FOUND = 66  # The launcher's status after a finding.


def check(work: Workspace) -> bool:
    """Findings are the client's, so they do not fail the step. A run that ends early does."""
    rows: list[list[object]] = []
    modes = {"plain": {}, "graph": work.graph_mode()}
    for dtype, mode in product(DTYPES, modes):
        name = f"check-{dtype}-{mode}"
        report = work.folder / f"{name}.json"
        bench = [str(work.program("llama-bench")), "-m", str(work.model(dtype)), *ON_CANN]
        sizes = ["-p", "16", "-n", "8", "-r", "1", "-t", str(work.threads), "-o", "json"]
        result = work.attempt(
            name, ["foothill", "check", "--report", report, *bench, *sizes], modes[mode]
        )
        # A finding hides the program's own status.
        if result.returncode not in (0, FOUND) or result.stdout.count('"avg_ts"') != 2:
            raise StepError(f"{name} did not finish. See {work.log(name)}")
        counts: Counter[tuple[str, str, str]] = Counter()
        for finding in json.loads(report.read_text())["findings"]:
            counts[finding["kind"], finding["operator"], finding["argument"]] += finding["count"]
        rows += [[dtype, mode, *key, count] for key, count in sorted(counts.items())]
        if not counts:
            rows.append([dtype, mode, "none", "", "", 0])
    print_table(["Weights", "Mode", "Finding", "Call", "Argument", "Times"], rows)
    return True
