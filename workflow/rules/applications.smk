# The applications on photographs. As for the stages, a job takes its settings from its output's path.


rule separate:
    """Mix photographs and separate them again."""
    output:
        stages.pattern("separation"),
    log:
        stages.log("separation"),
    group:
        stages.group("separation")
    resources:
        **stages.resources("separation"),
    run:
        sweep.application(output, log)


rule learn_patches:
    """Learn a dictionary of patches."""
    output:
        stages.pattern("dictionary"),
    log:
        stages.log("dictionary"),
    group:
        stages.group("dictionary")
    resources:
        **stages.resources("dictionary"),
    run:
        sweep.application(output, log)


rule restore:
    """Denoise, inpaint or compress a photograph."""
    input:
        # Paths define these files, so a copy that shuffles their times must redo nothing.
        ancient(stages.pattern("dictionary")),
    output:
        stages.pattern("restoration"),
    log:
        stages.log("restoration"),
    group:
        stages.group("restoration")
    resources:
        **stages.resources("restoration"),
    run:
        sweep.application(output, log)
