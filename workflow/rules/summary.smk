# The only files that depend on the experiment file as a whole.


rule summary:
    """One row for each cell, method and trial, and the thresholds."""
    input:
        scores=sweep.after_searches(checkpoints, sweep.scores),
        experiment=sweep.settings_file,
    output:
        netcdf=sweep.folder / "summary.nc",
        csv=report(sweep.folder / "summary.csv", caption="../report/summary.rst", category="Tables"),
        thresholds=report(
            sweep.folder / "thresholds.csv", caption="../report/thresholds.rst", category="Tables"
        ),
        latex=sweep.folder / "thresholds.tex",
        manifest=sweep.folder / "manifest.json",
    log:
        sweep.folder / "summary.log",
    localrule: True
    params:
        erspud=sweep.command,
    shell:
        "{params.erspud} summary --experiment {input.experiment:q} --output {output.netcdf:q} --log {log:q}"


rule report:
    """The figures and a self-contained page."""
    input:
        tables=rules.summary.output,
        applications=sweep.applications,
    output:
        page=sweep.folder / "report.html",
        figures=report(
            directory(sweep.folder / "figures"),
            patterns=["{figure}.png"],
            caption="../report/figure.rst",
            category="Figures",
        ),
    log:
        sweep.folder / "report.log",
    localrule: True
    params:
        erspud=sweep.command,
    shell:
        "{params.erspud} report --tables {input.tables:q} --output {output.page:q} --log {log:q}"


# `erspud archive` as targets, which finish the experiment first. An archive may be published, so it is protected.
for name, suffix, flag in (("archive", "", ""), ("archive_slim", "-slim", "--slim")):

    rule:
        name:
            name
        input:
            sweep.targets,
            rules.summary.output,
            experiment=ancient(sweep.settings_file),
        output:
            protected(sweep.folder / f"{sweep.folder.name}{suffix}.zip"),
        log:
            sweep.folder / f"archive{suffix}.log",
        localrule: True
        params:
            erspud=sweep.command,
            flag=flag,
            last=True,  # after the user's own jobs of the same run
        shell:
            "{params.erspud} archive {params.flag} --experiment {input.experiment:q} "
            "--output {output:q} --log {log:q}"
