# The only files that depend on the experiment file as a whole.


rule summary:
    """One row for each cell, method and trial, and the thresholds."""
    input:
        sweep.summary_inputs,
    output:
        netcdf=sweep.folder / "summary.nc",
        csv=report(sweep.folder / "summary.csv", caption="../report/summary.rst", category="Tables"),
        thresholds=report(
            sweep.folder / "thresholds.csv", caption="../report/thresholds.rst", category="Tables"
        ),
        manifest=sweep.folder / "manifest.json",
    log:
        sweep.folder / "summary.log",
    localrule: True
    run:
        sweep.summarise(log)


rule report:
    """The figures and a self-contained page."""
    input:
        rules.summary.output,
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
    run:
        sweep.draw(log)
