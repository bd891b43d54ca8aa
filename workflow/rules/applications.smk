# The applications on photographs. As for the stages, a job takes its settings from its output's path.

APPLICATIONS = f"{stages.store}/applications"


rule separate:
    """Mix photographs and separate them again."""
    output:
        APPLICATIONS + "/{case}/separation.nc",
    log:
        APPLICATIONS + "/{case}/separation.log",
    resources:
        mem_mb=1000,
        runtime=10,
    run:
        sweep.application(output, log)


rule learn_patches:
    """Learn a dictionary of patches."""
    output:
        APPLICATIONS + "/{learner}/dictionary.nc",
    log:
        APPLICATIONS + "/{learner}/dictionary.log",
    resources:
        mem_mb=4000,
        runtime=60,
    run:
        sweep.application(output, log)


rule restore:
    """Denoise, inpaint or compress a photograph."""
    input:
        # Paths define these files, so a copy that shuffles their times must redo nothing.
        ancient(APPLICATIONS + "/{learner}/dictionary.nc"),
    output:
        APPLICATIONS + "/{learner}/photograph={case}/restoration.nc",
    log:
        APPLICATIONS + "/{learner}/photograph={case}/restoration.log",
    resources:
        mem_mb=1000,
        runtime=10,
    run:
        sweep.application(output, log)
