"""The side of the workflow that talks to Snakemake."""
