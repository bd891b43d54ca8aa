"""Share the jobs of a sweep among a cluster's jobs, so that each is long enough to be worth queueing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from erspud.experiment.stages import SAMPLING, SCORING
from erspud.experiment.storage.paths import split

# A sweep aims at so many batches, but of no more than an hour, which is what a failure can cost.
BATCHES = 80
LONGEST_SECONDS = 3600
# Snakemake's check that a group is ready takes time quadratic in its size.
MOST_MEMBERS = 300


class Member(NamedTuple):
    path: str
    seconds: float
    memory_mb: float
    part: int
    threads: int


def plan_batches(members: Iterable[Member], shortest_seconds: float) -> list[list[Member]]:
    """Batches of about equal length, none of which waits, even indirectly, for itself."""
    members = sorted(members)
    total = sum(member.seconds for member in members)
    filled_by_time = max(BATCHES - len(members) / MOST_MEMBERS, BATCHES / 4)
    aim = max(shortest_seconds, min(total / filled_by_time, LONGEST_SECONDS))
    kinds: dict[tuple[int, int], list[list[Member]]] = defaultdict(list)
    for part, unit in _units(members, aim):
        kinds[part, unit[0].threads].append(unit)
    batches: list[list[Member]] = []
    for units in kinds.values():
        filled = aim
        # A batch asks for the memory of its largest member, so like goes with like.
        for unit in sorted(units, key=lambda unit: max(member.memory_mb for member in unit)):
            if filled >= aim:
                batches.append([])
                filled = 0
            batches[-1] += unit
            filled += _weight(unit, aim)
    return batches


def _units(members: list[Member], aim: float) -> Iterator[tuple[int, list[Member]]]:
    """Jobs that must share a batch, with their part. Blocks of trials do not depend on one another."""
    blocks: dict[str, list[Member]] = defaultdict(list)
    for member in members:
        blocks["/".join(split(member.path)[1].split("/")[:3])].append(member)
    for block in blocks.values():
        is_plain = all(member.threads == 1 and "/shard-" not in member.path for member in block)
        if is_plain and _weight(block, aim) <= aim:
            yield SAMPLING, block
            continue
        units: dict[tuple[int, str], list[Member]] = defaultdict(list)
        for member in block:
            method = re.sub(r"(/method=[^,/]+).*", r"\1", member.path)
            units[member.part, {SAMPLING: "", SCORING: method}.get(member.part, member.path)].append(member)
        yield from ((part, unit) for (part, _), unit in units.items())


def _weight(unit: list[Member], aim: float) -> float:
    return sum(max(member.seconds, aim / MOST_MEMBERS) for member in unit)
