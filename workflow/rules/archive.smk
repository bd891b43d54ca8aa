# `erspud archive` as targets, which finish the experiment first. An archive may be published, so it is protected.


rule archive:
    """One zip for a paper."""
    input:
        sweep.targets,
        rules.summary.output,
    output:
        protected(sweep.folder / f"{sweep.folder.name}.zip"),
    log:
        sweep.folder / "archive.log",
    localrule: True
    run:
        sweep.archive(output, log, slim=False)


rule archive_slim:
    """The same without the sampled X, A and Y."""
    input:
        sweep.targets,
        rules.summary.output,
    output:
        protected(sweep.folder / f"{sweep.folder.name}-slim.zip"),
    log:
        sweep.folder / "archive-slim.log",
    localrule: True
    run:
        sweep.archive(output, log, slim=True)
