"""Starts the benchmark's processes, and has them take turns."""

import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from report import Key, Traffic

PAIRS = 5  # Of samples, for each case in each pass.


@dataclass(frozen=True)
class Command:
    words: list[str | Path]
    variables: dict[str, str]
    first_line: str = ""  # What it reads before any request.

    def __str__(self) -> str:
        return " ".join(map(str, self.words))

    def plus(self, word: str) -> "Command":
        return replace(self, words=[*self.words, word])

    def output(self) -> str:
        """Runs to the end. A failure ends the benchmark with the last line of its complaint."""
        try:
            result = subprocess.run(
                self.words, env=os.environ | self.variables, capture_output=True, text=True
            )
        except OSError as error:
            raise SystemExit(str(error)) from None
        if result.returncode:
            lines = result.stderr.strip().splitlines()
            raise SystemExit(lines[-1] if lines else f"{self}: status {result.returncode}")
        return result.stdout.strip()


def toolkit_info(foothill: Command) -> dict[str, str]:
    pairs = (line.split(":", 1) for line in foothill.plus("info").output().splitlines())
    return {name: value.strip() for name, value in pairs}


class Program:
    """A benchmark process. It is stopped between samples, because idle OpenMP threads spin."""

    def __init__(self, command: Command) -> None:
        self._command = command
        self._process = subprocess.Popen(
            command.words,
            env=os.environ | command.variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        if command.first_line:
            print(command.first_line, file=self._process.stdin, flush=True)
        listed = (line.split("/") for line in iter(self._read, ""))
        self.traffic = {Key(*fields[:3]): Traffic(*map(int, fields[3:])) for fields in listed}

    def _read(self) -> str:
        assert self._process.stdout is not None
        line: str = self._process.stdout.readline()
        if not line:
            raise SystemExit(f"{self._command} ended with status {self._process.wait()}")
        return line.strip()

    def ask(self, key: Key, *numbers: float) -> str:
        self._process.send_signal(signal.SIGCONT)
        print(*numbers, "/".join(key), file=self._process.stdin, flush=True)
        answer = self._read()
        self._process.send_signal(signal.SIGSTOP)
        return answer

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


def take_turns(
    commands: list[Command], passes: int, pattern: str
) -> Iterator[tuple[Key, list[Program]]]:
    """Yields each of the first program's cases once for each pair of samples to be taken."""
    for number in range(passes):
        print(f"pass {number + 1} of {passes}", flush=True)
        with ExitStack() as stack:
            programs = [stack.enter_context(closing(Program(each))) for each in commands]
            for key in programs[0].traffic:
                if re.search(pattern, "/".join(key)):
                    for _ in range(PAIRS):
                        yield key, programs
