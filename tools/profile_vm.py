#!/usr/bin/env python3
"""Saves the VM's instruction counts on the benchmarks and the training programs.

Needs `nyfront`, and a `mir-vm` built with the `profile` feature. tools/pick_fusions.py reads the
results.
"""

import argparse
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TRAINING_ITERATIONS = "500"
# Nothing may be tuned to this suite.
HELD_OUT_SUITE = "untuned"
# These are also run at -O0, to represent code whose types cannot be inferred.
UNOPTIMISED_PROGRAMS = ("json_scan", "nbody", "sort", "tree_eval")


def list_programs() -> Iterator[tuple[str, Path, str]]:
    """Yield the name, source path and command-line argument of each program."""
    for manifest in sorted(ROOT.glob("apps/bench/*/*/bench.json")):
        if manifest.parent.parent.name == HELD_OUT_SUITE:
            continue
        directory, case = manifest.parent, json.loads(manifest.read_text())["small"]
        argument = case["arg"] if "arg" in case else str(directory / case["input"]["repeat"])
        yield directory.name, directory / "main.nyash", argument
    for source in sorted(ROOT.glob("bins/mir-vm/training/*.nyash")):
        yield source.stem, source, TRAINING_ITERATIONS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path, help="directory for the profiles")
    parser.add_argument(
        "--bin", type=Path, default=ROOT / "target/release", help="toolchain directory"
    )
    options = parser.parse_args()
    options.output_directory.mkdir(parents=True, exist_ok=True)
    for name, source, argument in list_programs():
        mir = subprocess.check_output([options.bin / "nyfront", source, "--emit-mir-json", "-"])
        for level in ["-O2", "-O0"] if name in UNOPTIMISED_PROGRAMS else ["-O2"]:
            command = [options.bin / "mir-vm", "--backend=vm", level, "--in", "-", "--", argument]
            process = subprocess.run(command, input=mir, capture_output=True, check=True)
            (options.output_directory / f"{name}{level}.txt").write_bytes(process.stderr)


if __name__ == "__main__":
    main()
