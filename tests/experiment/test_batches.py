import random
from graphlib import TopologicalSorter
from types import SimpleNamespace

import pytest
import yaml

from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.running.batches import LONGEST_SECONDS, MOST_MEMBERS, plan_batches
from erspud.experiment.running.declarations import START_MINUTES, Declarations
from erspud.experiment.running.workers import COMMAND
from erspud.experiment.stages.solve import SHARD_SECONDS

THOUSAND = {"theta": {"from": 0.02, "to": 0.5, "steps": 25}, "p": ["2*n*log(n)", "5*n*log(n)"]}
MIXED = {"n": [6, 40, 70], "theta": [0.1, 0.6], "p": "5*n*log(n)", "noise": [0, 0.01]}


def sweep(tmp_path, **settings):
    """The declarations as a cluster run sees them, and the inputs of each job."""
    (tmp_path / "e.yaml").write_text(yaml.safe_dump(settings))
    inputs = {}
    rule = SimpleNamespace(group=True, params={"erspud": COMMAND})
    workflow = SimpleNamespace(
        is_main_process=True,
        local_exec=False,
        dag=SimpleNamespace(
            needrun_jobs=lambda: (SimpleNamespace(output=[path], rule=rule) for path in inputs)
        ),
        group_settings=SimpleNamespace(group_components={}),
        register_resource=lambda *_: None,
    )
    stages = Declarations(workflow, SHARD_SECONDS, None)
    for *_, task in read_experiment(tmp_path / "e.yaml").tasks(tmp_path):
        for stage in task.stages.values():
            inputs[stage.path] = list(stage.inputs.values())
        shards = task.stages["candidates"].shards()
        inputs |= {shard: [task.files["Y"]] for shard in shards}
        inputs[task.files["candidates"]] += shards
    return stages, inputs


@pytest.mark.parametrize("first_n", [5, 20])
def test_a_thousand_cells_go_out_as_at_most_a_hundred_jobs_of_useful_length(tmp_path, first_n):
    stages, inputs = sweep(tmp_path, grid={"n": list(range(first_n, first_n + 20)), **THOUSAND})
    batches = plan_batches(map(stages.member, inputs), SHARD_SECONDS)
    assert sorted(member.path for batch in batches for member in batch) == sorted(inputs)
    assert len(inputs) >= 6000
    assert 6 <= len(batches) <= 100
    lengths = [sum(member.seconds for member in batch) for batch in batches]
    assert max(lengths) <= 2 * LONGEST_SECONDS
    assert max(map(len, batches)) <= 2 * MOST_MEMBERS
    short = [batch for batch, length in zip(batches, lengths, strict=True) if length < SHARD_SECONDS / 2]
    assert sum(len(batch) < MOST_MEMBERS / 2 for batch in short) <= 3  # the last of each part


@pytest.mark.parametrize("seed", range(5))
def test_batches_never_wait_for_each_other_in_a_circle(tmp_path, seed):
    stages, inputs = sweep(tmp_path, grid=MIXED, methods=["all-pairs", "adaptive-pairs", "volume"], trials=3)
    rng = random.Random(seed)
    left = [path for path in inputs if rng.random() < 1 - 0.1 * seed]
    # Snakemake redoes whatever follows a job that it runs.
    for path in TopologicalSorter(inputs).static_order():
        left += [path] * (path not in left and any(source in left for source in inputs[path]))
    members = [
        member._replace(seconds=member.seconds * rng.lognormvariate(0, 2))
        for member in map(stages.member, left)
    ]
    batches = plan_batches(members, SHARD_SECONDS)
    batch_of = {member.path: index for index, batch in enumerate(batches) for member in batch}
    waits = {
        index: {batch_of[source] for member in batch for source in inputs[member.path] if source in batch_of}
        - {index}
        for index, batch in enumerate(batches)
    }
    assert any(waits.values())
    TopologicalSorter(waits).prepare()  # raises on a cycle
    assert all(len({member.threads for member in batch}) == 1 for batch in batches)


def test_a_large_solve_is_spread_over_jobs_that_hold_nothing_else(tmp_path):
    stages, inputs = sweep(tmp_path, grid={"n": 100, "theta": 0.4, "p": 2303}, trials=1)
    batches = plan_batches(map(stages.member, inputs), SHARD_SECONDS)
    solving = [batch for batch in batches if any("shard-" in member.path for member in batch)]
    assert len(solving) >= 5
    assert all("shard-" in member.path for batch in solving for member in batch)


def test_a_batch_asks_for_its_own_time_not_for_a_minimum_for_each_member(tmp_path):
    stages, inputs = sweep(tmp_path, grid={"n": 4, **THOUSAND}, trials=1)
    assert {stages.place(path)[0] for path in inputs} == {"batch0"}
    assert START_MINUTES < sum(stages.place(path)[1] for path in inputs) < START_MINUTES + 5


def test_requests_grow_with_the_cell_and_on_a_retry(tmp_path):
    grid = {"n": [5, 120], "theta": 0.6, "p": "5*n*log(n)"}
    stages, inputs = sweep(tmp_path, grid=grid, methods="adaptive-pairs", trials=1)
    stages.workflow.local_exec = True
    resources = stages.resources("{path}")
    asked = []
    for path in (path for path in inputs if path.endswith("candidates.nc")):
        wildcards = {"path": path}
        needs = (resources["mem_mb"], resources["runtime"], stages.threads("{path}"))
        asked += [[need(wildcards, attempt) for need in needs] for attempt in (1, 2)]
    small, small_again, large, large_again = asked
    assert all(less < more for less, more in zip(small, large, strict=True))
    assert small_again == [2 * small[0], 2 * small[1], 1]
    assert large_again == [2 * large[0], 2 * large[1], min(8, 2 * large[2])]
