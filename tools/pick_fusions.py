#!/usr/bin/env python3
"""Selects the VM's superinstructions from profiles of many programs.

Each profile is the standard error of one run of a `mir-vm` built with the `profile` feature.
Writes the contents of bins/mir-vm/src/fusion/sequences.in to standard output.

To generalise to programs that were not profiled, the counts fit a smoothed n-gram model of
instruction sequences. The model's most probable sequences are selected, as in Tunstall coding,
whether or not they occur in a profile.
"""

import argparse
import functools
import heapq
import math
import re
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

INSTRUCTION_PATTERN = re.compile(r'^ *\d+ +(\w+ "\w*").* # (\d+) (\d+)$')
MAX_SEQUENCE_LENGTH = 6
# The number of preceding instructions that the model conditions on.
CONTEXT_LENGTH = 3
# The weight of a shorter context relative to a longer one.
SMOOTHING = 0.3
# Discounts a longer sequence, because its prefixes already save some of its dispatches.
LENGTH_DISCOUNT = 0.6
# A profile with fewer executed instructions is less representative, so it has a lower weight.
FULL_WEIGHT_INSTRUCTIONS = 1_000_000
# These opcodes execute rarely or never.
UNFUSED_PATTERN = re.compile(r"(Nop|CheckStack|Case|Search|Fail|Unreachable|Unwind) ")
# The successor of an instruction whose jump is taken.
JUMP_MARKER = ""

Sequence = tuple[str, ...]
Weights = dict[str, float]


@dataclass(frozen=True)
class ProfiledInstruction:
    """One instruction, with its fall-through and taken-jump counts."""

    variant: str
    fallthrough_count: int
    jump_count: int

    @property
    def count(self) -> int:
        return self.fallthrough_count + self.jump_count


Trace = list[ProfiledInstruction]


def read_traces(path: Path) -> list[Trace]:
    """Return the maximal sequences in which each instruction has fallen through to the next."""
    traces: list[Trace] = [[]]
    for line in path.read_text(errors="replace").splitlines():
        if match := INSTRUCTION_PATTERN.match(line):
            instruction = ProfiledInstruction(match[1], int(match[2]), int(match[3]))
            if instruction.count:
                traces[-1].append(instruction)
            if not instruction.fallthrough_count:
                traces.append([])
    return [trace for trace in traces if trace]


def compute_frequencies(traces: list[Trace]) -> dict[Sequence, float]:
    """Return each sequence's execution count as a fraction of the executed instructions."""
    total = max(
        sum(instruction.count for trace in traces for instruction in trace),
        FULL_WEIGHT_INSTRUCTIONS,
    )
    frequencies: dict[Sequence, float] = defaultdict(float)
    for trace in traces:
        for start, first in enumerate(trace):
            flow = first.count / total
            sequence: Sequence = ()
            for instruction in trace[start : start + CONTEXT_LENGTH + 1]:
                sequence += (instruction.variant,)
                frequencies[sequence] += flow
                if instruction.jump_count:
                    frequencies[(*sequence, JUMP_MARKER)] += (
                        flow * instruction.jump_count / instruction.count
                    )
                flow *= instruction.fallthrough_count / instruction.count
    return frequencies


def get_backoff_contexts(variant: str) -> list[Sequence]:
    """Return the contexts that are less specific than `variant`, the least specific first.

    The last addressing mode is the result's; it determines whether the next instruction reads it.
    """
    name, last_mode = variant.split()[0], variant[-2]
    has_result = not re.match(r"Jump|Guard|Store|Set|Push|Re(tain|lease|place)|Move", name)
    coarsest = f"{'Float' in name} {last_mode}" if has_result else name[:4]
    return [("kind", coarsest), ("kind", name, coarsest)]


def select_sequences(programs: list[list[Trace]], count: int) -> set[Sequence]:
    """Select `count` sequences. Weights are square roots, so that hot loops do not dominate."""
    successor_weights: dict[Sequence, Weights] = defaultdict(lambda: defaultdict(float))
    for traces in programs:
        for sequence, frequency in compute_frequencies(traces).items():
            contexts = [sequence[:-1]]
            if len(sequence) == 2 and sequence[1] != JUMP_MARKER:
                contexts += get_backoff_contexts(sequence[0])
            for context in contexts:
                successor_weights[context][sequence[-1]] += math.sqrt(frequency)

    def interpolate_weights(prior: Weights, context: Sequence) -> Weights:
        observed = successor_weights[context]
        if not observed:
            return prior
        prior_weight = SMOOTHING * math.sqrt(len(observed)) if prior else 0
        total = sum(observed.values()) + prior_weight
        return {
            variant: (observed.get(variant, 0) + prior_weight * prior.get(variant, 0)) / total
            for variant in prior | observed
        }

    @functools.cache
    def compute_probabilities(context: Sequence) -> Weights:
        if len(context) > 1:
            return interpolate_weights(compute_probabilities(context[1:]), context)
        jumps = interpolate_weights({}, context).get(JUMP_MARKER, 0)
        prior: Weights = functools.reduce(interpolate_weights, get_backoff_contexts(context[0]), {})
        return interpolate_weights(
            {variant: (1 - jumps) * prior[variant] for variant in prior} | {JUMP_MARKER: jumps},
            context,
        )

    queue: list[tuple[float, Sequence]] = sorted(
        (-n, (variant,)) for variant, n in successor_weights[()].items()
    )
    selected: set[Sequence] = set()
    while queue and len(selected) < count:
        rank, sequence = heapq.heappop(queue)
        if UNFUSED_PATTERN.match(sequence[-1]):
            continue
        if len(sequence) > 1:
            selected.add(sequence)
            rank *= LENGTH_DISCOUNT
        if len(sequence) < MAX_SEQUENCE_LENGTH:
            for variant, probability in compute_probabilities(sequence[-CONTEXT_LENGTH:]).items():
                if variant != JUMP_MARKER and probability:
                    heapq.heappush(queue, (rank * probability, (*sequence, variant)))
    return selected


def compute_fused_lengths(trace: Trace, selected: set[Sequence]) -> list[int]:
    """Return the number of instructions that each handler executes, as the assembler does."""
    variants = tuple(instruction.variant for instruction in trace)
    dispatch_counts, covered = [0] * (len(trace) + 1), [1] * len(trace)
    for start in reversed(range(len(trace))):
        for end in range(start + 2, min(len(trace), start + MAX_SEQUENCE_LENGTH) + 1):
            if (
                dispatch_counts[end] <= dispatch_counts[start + covered[start]]
                and variants[start:end] in selected
            ):
                covered[start] = end - start
        dispatch_counts[start] = 1 + dispatch_counts[start + covered[start]]
    return covered


def count_dispatches(traces: list[Trace], selected: set[Sequence]) -> float:
    total = 0.0
    for trace in traces:
        incoming_flow = [0.0] * (len(trace) + 1)
        for start, covered in enumerate(compute_fused_lengths(trace, selected)):
            jump_entries = trace[start].count - (trace[start - 1].fallthrough_count if start else 0)
            flow = incoming_flow[start] + max(0, jump_entries)
            total += flow
            instructions = trace[start : start + covered]
            incoming_flow[start + covered] += flow * math.prod(
                item.fallthrough_count / item.count for item in instructions
            )
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profiles", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=1000, help="number of sequences to select")
    parser.add_argument(
        "--report", nargs="*", type=Path, default=[], help="profiles to show the savings on"
    )
    options = parser.parse_args()
    selected = select_sequences([read_traces(path) for path in options.profiles], options.count)
    print("// Written by tools/pick_fusions.py; see docs/vm.md.\nfusions! {")
    for sequence in sorted(selected):
        print(", ".join(sequence) + ";")
    print("}")
    for path in options.report:
        traces = read_traces(path)
        ratio = count_dispatches(traces, set()) / count_dispatches(traces, selected)
        print(f"{path.stem}: {ratio:.2f} instructions per dispatch", file=sys.stderr)


if __name__ == "__main__":
    main()
