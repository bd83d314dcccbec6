"""The CPython twin of meter.nyash."""

import csv
import io
import subprocess
import time
from pathlib import Path


class Meter:
    """Doubles the rounds until a batch lasts long enough to time, then keeps the best of three."""

    def __init__(self) -> None:
        self.rounds = 0
        self.samples = 0
        self.best = 1e18
        self.started = time.perf_counter_ns()

    def again(self) -> bool:
        nanoseconds = time.perf_counter_ns() - self.started
        if nanoseconds < 6e6 or not self.rounds:
            self.rounds = max(1, self.rounds * 2)
        else:
            self.best = min(self.best, nanoseconds / self.rounds)
            self.samples += 1
        self.started = time.perf_counter_ns()
        return self.samples < 3


class Plain:
    pass


def numbers(n: int) -> list[int]:
    return [i * 7919 % 251 for i in range(n)]


def words(n: int) -> list[str]:
    return [f"w{i * 7919 % 10007}" for i in range(n)]


def table(n: int) -> dict[str, int]:
    return {f"k{i * 7919 % 10007}": i for i in range(n)}


def saved(path: str, text: str) -> str:
    Path(path).write_text(text)
    return path


def directory(n: int) -> str:
    Path(f"directory{n}").mkdir(exist_ok=True)
    for i in range(n):
        saved(f"directory{n}/{i}", "")
    return f"directory{n}"


def replace_file(path: str, text: str) -> None:
    Path(path + ".tmp").write_text(text)
    Path(path + ".tmp").replace(path)


def encode_csv(rows: list[list[str]]) -> str:
    output = io.StringIO()
    csv.writer(output).writerows(rows)
    return output.getvalue()


def spawn_child(*argv: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
