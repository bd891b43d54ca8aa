# A job takes all of its settings from its output's path. Later stages have priority, so cells finish one by one.


resource_scopes:
    lane="local",


wildcard_constraints:
    block=r"n=[^/]+/seed=[^/]+",
    data=r"data=[^/]+/seed=[^/]+",
    source=r"[^/]+/seed=[^/]+(/noise=[^/]+)?",
    noise=r"[^/]+",
    method=r"[^/]+,rev=\d+",
    measure=r"[^/]+",
    truth=r"(/truth=[^/]+)?",
    shard=r"\d+",
    shards=r"\d+",


rule sample_x:
    """Draw the sparse coefficients X."""
    output:
        stages.pattern("X"),
    log:
        stages.log("X"),
    group:
        stages.group("X")
    resources:
        **stages.resources("X"),
    run:
        sweep.stage(output, log, threads)


rule choose_a:
    """Draw or read the dictionary A."""
    output:
        stages.pattern("A"),
    log:
        stages.log("A"),
    group:
        stages.group("A")
    resources:
        **stages.resources("A"),
    run:
        sweep.stage(output, log, threads)


rule form_y:
    """Y = A X, plus noise."""
    input:
        X=stages.pattern("X"),
        A=stages.pattern("A"),
    output:
        stages.pattern("formed"),
    log:
        stages.log("formed"),
    priority: 1
    group:
        stages.group("formed")
    resources:
        **stages.resources("formed"),
    run:
        sweep.stage(output, log, threads)


rule import_y:
    """Read one of the user's matrices as Y."""
    output:
        stages.pattern("imported"),
    log:
        stages.log("imported"),
    priority: 1
    group:
        stages.group("imported")
    resources:
        **stages.resources("imported"),
    run:
        sweep.stage(output, log, threads)


rule solve_shard:
    """Solve a share of a long all-pairs job."""
    input:
        Y=stages.pattern("Y"),
    output:
        temp(stages.pattern("shard")),
    log:
        stages.log("shard"),
    priority: 2
    group:
        stages.group("shard")
    resources:
        **stages.resources("shard"),
    run:
        sweep.stage(output, log, threads)


rule solve:
    """Run a method on Y, or merge its shards."""
    input:
        Y=stages.pattern("Y"),
        shards=stages.shard_files,
    output:
        stages.pattern("candidates"),
    log:
        stages.log("candidates"),
    priority: 3
    group:
        stages.group("candidates")
    threads: stages.threads
    resources:
        **stages.resources("candidates"),
    run:
        sweep.stage(output, log, threads, input.shards)


rule greedy:
    """Choose the sparsest independent candidates, and judge the result from Y alone."""
    input:
        Y=stages.pattern("Y"),
        candidates=stages.pattern("candidates"),
    output:
        stages.pattern("recovery"),
    log:
        stages.log("recovery"),
    priority: 4
    group:
        stages.group("recovery")
    resources:
        **stages.resources("recovery"),
    run:
        sweep.stage(output, log, threads)


rule score:
    """Compare with the truth."""
    input:
        truth=stages.truth_files,
        Y=stages.pattern("Y"),
        candidates=stages.pattern("candidates"),
        recovery=stages.pattern("recovery"),
    output:
        stages.pattern("score"),
    log:
        stages.log("score"),
    priority: 5
    group:
        stages.group("score")
    resources:
        **stages.resources("score"),
    run:
        sweep.stage(output, log, threads)


rule measure:
    """Measure X itself, for a study with no recovery."""
    input:
        X=stages.pattern("X"),
    output:
        stages.pattern("measure"),
    log:
        stages.log("measure"),
    priority: 5
    group:
        stages.group("measure")
    resources:
        **stages.resources("measure"),
    run:
        sweep.stage(output, log, threads)
