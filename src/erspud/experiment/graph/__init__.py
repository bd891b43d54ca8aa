"""How the stages fit together, for the commands that need to know it without Snakemake."""
