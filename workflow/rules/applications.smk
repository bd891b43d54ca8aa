# The stages on photographs.

SEPARATION = sweep.pattern("applications/{mixture_folder}/separation.nc")
DICTIONARY = sweep.pattern("applications/{learner_folder}/dictionary.nc")
RESTORATION = sweep.pattern("applications/{learner_folder}/photograph={photograph_case}/restoration.nc")


rule separate:
    """Mix photographs and separate them again."""
    output:
        SEPARATION,
    log:
        jobs.log(SEPARATION),
    group:
        jobs.batch(SEPARATION)
    resources:
        **jobs.resources(SEPARATION),
    params:
        erspud=sweep.command,
    shell:
        "{params.erspud} separate --output {output:q} --log {log:q}"


rule learn_patches:
    """Learn a dictionary of patches."""
    output:
        DICTIONARY,
    log:
        jobs.log(DICTIONARY),
    group:
        jobs.batch(DICTIONARY)
    resources:
        **jobs.resources(DICTIONARY),
    params:
        erspud=sweep.command,
    shell:
        "{params.erspud} learn_patches --output {output:q} --log {log:q}"


rule restore:
    """Denoise, inpaint or compress a photograph."""
    input:
        dictionary=DICTIONARY,
    output:
        RESTORATION,
    log:
        jobs.log(RESTORATION),
    group:
        jobs.batch(RESTORATION)
    resources:
        **jobs.resources(RESTORATION),
    params:
        erspud=sweep.command,
    shell:
        "{params.erspud} restore --dictionary {input.dictionary:q} --output {output:q} --log {log:q}"
