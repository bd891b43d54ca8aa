# A search runs ordinary cells, a round at a time. The scores of one round decide the cells of the next.


checkpoint search_round:
    """Wait for every trial that is planned so far."""
    input:
        scores=sweep.planned_scores,
        experiment=sweep.settings_file,
    output:
        temp(touch(".snakemake/erspud/round-{round_name}")),
    localrule: True
    params:
        erspud=sweep.command,
