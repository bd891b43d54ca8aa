# A job takes all of its settings from its output's path. Later stages have priority, so cells finish one by one.
# `jobs.optional` gives an input that only some jobs have, such as the file of a plug-in.
# In a pattern, <greedy> stands for the revisions of the stages up to that one.

X_FILE = sweep.pattern("{sampled_block}/X.nc")
A_FILE = sweep.pattern("{sampled_block}/A.nc")
FORMED_Y = sweep.pattern("{sampled_block}/noise={noise_level}/Y.nc")
IMPORTED_Y = sweep.pattern("{data_block}/Y.nc")
Y_FILE = sweep.pattern("{y_folder}/Y.nc")
SHARD = sweep.pattern("{y_folder}/method={method_name}<solve>/shard-{shard_index}-of-{shard_count}.nc")
CANDIDATES = sweep.pattern("{y_folder}/method={method_name}<solve>/candidates.nc")
RECOVERY = sweep.pattern("{y_folder}/method={method_name}<greedy>{greedy_folder}/recovery.nc")
SCORE = sweep.pattern("{y_folder}/method={method_name}<score>{greedy_folder}{truth_folder}/score.nc")
GRADE = sweep.pattern(
    "{y_folder}/method={method_name}<score>{greedy_folder}{truth_folder}/score={score_name}/grade.nc"
)
MEASURE = sweep.pattern("{sampled_block}/measure={measure_name}/measure.nc")


resource_scopes:
    lane="local",


wildcard_constraints:
    sampled_block=r"n=[^/]+/seed=[^/]+",
    data_block=r"data=[^/]+/seed=[^/]+",
    y_folder=r"[^/]+/seed=[^/]+(/noise=[^/]+)?",
    method_name=r"[^/]+,rev=[^./]+",
    truth_folder=r"(/truth=[^/]+)?",
    greedy_folder=r"(/greedy=[^/]+)?",


rule sample_x:
    """Draw the sparse coefficients X."""
    input:
        law=jobs.optional(X_FILE, "law"),
    output:
        X_FILE,
    log:
        jobs.log(X_FILE),
    group:
        jobs.batch(X_FILE)
    resources:
        **jobs.resources(X_FILE),
    params:
        erspud=sweep.command,
    shell:
        "{params.erspud} sample_x --law {input.law:q} --output {output:q} --log {log:q}"


rule choose_a:
    """Draw or read the dictionary A."""
    input:
        dictionary=jobs.optional(A_FILE, "dictionary"),
    output:
        A_FILE,
    log:
        jobs.log(A_FILE),
    group:
        jobs.batch(A_FILE)
    resources:
        **jobs.resources(A_FILE),
    params:
        erspud=sweep.command,
    shell:
        "{params.erspud} choose_a --dictionary {input.dictionary:q} --output {output:q} --log {log:q}"


rule form_y:
    """Y = A X, with any noise and damage."""
    input:
        X=X_FILE,
        A=A_FILE,
        corruption=jobs.optional(FORMED_Y, "corruption"),
    output:
        FORMED_Y,
    log:
        jobs.log(FORMED_Y),
    priority: 1
    group:
        jobs.batch(FORMED_Y)
    resources:
        **jobs.resources(FORMED_Y),
    params:
        erspud=sweep.command,
    shell:
        "{params.erspud} form_y --X {input.X:q} --A {input.A:q} --corruption {input.corruption:q} "
        "--output {output:q} --log {log:q}"


rule import_y:
    """Read one of the user's matrices as Y."""
    input:
        data=jobs.optional(IMPORTED_Y, "data"),
    output:
        IMPORTED_Y,
    log:
        jobs.log(IMPORTED_Y),
    priority: 1
    group:
        jobs.batch(IMPORTED_Y)
    resources:
        **jobs.resources(IMPORTED_Y),
    params:
        erspud=sweep.command,
    shell:
        "{params.erspud} import_y --data {input.data:q} --output {output:q} --log {log:q}"


rule solve_shard:
    """Solve a share of a long all-pairs job."""
    input:
        Y=Y_FILE,
    output:
        temp(SHARD),
    log:
        jobs.log(SHARD),
    priority: 2
    group:
        jobs.batch(SHARD)
    resources:
        **jobs.resources(SHARD),
    params:
        erspud=sweep.command,
    shell:
        "{params.erspud} solve_shard --Y {input.Y:q} --threads {threads} --output {output:q} --log {log:q}"


rule solve:
    """Run a method on Y, or merge its shards."""
    input:
        Y=Y_FILE,
        shards=jobs.optional(CANDIDATES, "shards"),
        method=jobs.optional(CANDIDATES, "method"),
    output:
        CANDIDATES,
    log:
        jobs.log(CANDIDATES),
    priority: 3
    group:
        jobs.batch(CANDIDATES)
    threads: jobs.threads(CANDIDATES)
    resources:
        **jobs.resources(CANDIDATES),
    params:
        erspud=sweep.command,
    shell:
        "{params.erspud} solve --Y {input.Y:q} --shards {input.shards:q} --method {input.method:q} "
        "--threads {threads} --output {output:q} --log {log:q}"


rule greedy:
    """Choose the sparsest independent candidates, and judge the result from Y alone."""
    input:
        Y=Y_FILE,
        candidates=CANDIDATES,
        greedy=jobs.optional(RECOVERY, "greedy"),
    output:
        RECOVERY,
    log:
        jobs.log(RECOVERY),
    priority: 4
    group:
        jobs.batch(RECOVERY)
    resources:
        **jobs.resources(RECOVERY),
    params:
        erspud=sweep.command,
    shell:
        "{params.erspud} greedy --Y {input.Y:q} --candidates {input.candidates:q} --greedy {input.greedy:q} "
        "--threads {threads} --output {output:q} --log {log:q}"


rule score:
    """Compare with the truth: a sampled X and A, or the user's own A."""
    input:
        X=jobs.optional(SCORE, "X"),
        A=jobs.optional(SCORE, "A"),
        truth=jobs.optional(SCORE, "truth"),
        Y=Y_FILE,
        candidates=CANDIDATES,
        recovery=RECOVERY,
    output:
        SCORE,
    log:
        jobs.log(SCORE),
    priority: 5
    group:
        jobs.batch(SCORE)
    resources:
        **jobs.resources(SCORE),
    params:
        erspud=sweep.command,
    shell:
        "{params.erspud} score --X {input.X:q} --A {input.A:q} --truth {input.truth:q} --Y {input.Y:q} "
        "--candidates {input.candidates:q} --recovery {input.recovery:q} --output {output:q} --log {log:q}"


rule grade:
    """Apply one of the user's scores."""
    input:
        X=jobs.optional(GRADE, "X"),
        A=jobs.optional(GRADE, "A"),
        truth=jobs.optional(GRADE, "truth"),
        recovery=RECOVERY,
        score=jobs.optional(GRADE, "score"),
    output:
        GRADE,
    log:
        jobs.log(GRADE),
    priority: 5
    group:
        jobs.batch(GRADE)
    resources:
        **jobs.resources(GRADE),
    params:
        erspud=sweep.command,
    shell:
        "{params.erspud} grade --X {input.X:q} --A {input.A:q} --truth {input.truth:q} "
        "--recovery {input.recovery:q} --score {input.score:q} --output {output:q} --log {log:q}"


rule measure:
    """Measure X itself, for a study with no recovery."""
    input:
        X=X_FILE,
    output:
        MEASURE,
    log:
        jobs.log(MEASURE),
    priority: 5
    group:
        jobs.batch(MEASURE)
    resources:
        **jobs.resources(MEASURE),
    params:
        erspud=sweep.command,
    shell:
        "{params.erspud} measure --X {input.X:q} --output {output:q} --log {log:q}"
