"""What the steps share: the folder's layout, running programs, and printing tables."""

import os
import shlex
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

DTYPES = ("f16", "q8_0", "q4_0")
DEVICE = "CANN0"

# These flags mean the same to llama-bench and llama-perplexity.
ON_CANN = ("--device", DEVICE, "-ngl", "999")
ON_CPU = ("--device", "none", "-ngl", "0")

Command = Sequence[str | Path | int]


class StepError(Exception):
    """A step cannot go on."""


@dataclass(frozen=True)
class Workspace:
    folder: Path
    threads: int
    rounds: int
    ops: Sequence[str]

    @property
    def source(self) -> Path:
        return self.folder / "source"

    def program(self, name: str) -> Path:
        return existing(self.folder / "plain/bin" / name, "build")

    def model(self, dtype: str) -> Path:
        return existing(self.folder / f"models/{dtype}.gguf", "models")

    def graph_mode(self) -> dict[str, str]:
        """The variables under which the same programs load the backend that captures graphs."""
        library = existing(self.folder / "graph/bin/libggml-cann.so", "build")
        return {"LD_LIBRARY_PATH": f"{library.parent}:{os.environ['LD_LIBRARY_PATH']}"}

    def log(self, name: str) -> Path:
        return self.folder / "logs" / f"{name}.log"

    def attempt(
        self, name: str, command: Command, variables: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Runs a command, and keeps it and its output in the log of that name."""
        words = [str(word) for word in command]
        added = {"FOOTHILL_THREADS": str(self.threads), **(variables or {})}
        result = subprocess.run(
            words, env=os.environ | added, capture_output=True, text=True, errors="replace"
        )
        line = shlex.join([*(f"{key}={value}" for key, value in added.items()), *words])
        self.log(name).parent.mkdir(parents=True, exist_ok=True)
        self.log(name).write_text(f"$ {line}\n{result.stdout}\n{result.stderr}")
        return result

    def run(
        self, name: str, command: Command, variables: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """The same, for a command that must succeed."""
        result = self.attempt(name, command, variables)
        if result.returncode != 0:
            raise StepError(f"{name} ended with status {result.returncode}. See {self.log(name)}")
        return result


def existing(path: Path, step: str) -> Path:
    if not path.exists():
        raise StepError(f"{path} is missing. Run the step `{step}` first.")
    return path


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(str(cell).replace("|", "\\|") for cell in row), "|")
    print(flush=True)
