# erspud run CONFIG --profile slurm, or in a checkout: snakemake --profile profiles/slurm --configfile CONFIG
executor: slurm
jobs: 100                    # in the queue at one time

# Your site's settings. Without them, jobs go to your default account and partition.
# default-resources:
#   slurm_account: my-account
#   slurm_partition: my-partition
# slurm-qos: my-qos
# slurm-status-command: squeue   # where Slurm keeps no accounts, so that sacct fails

max-threads: 8               # no more than a node has
local-cores: 1               # the summary, the report and archives are made where you start the run
latency-wait: 60             # seconds that a shared filesystem may take to show a new file

retries: 2                   # each with twice the memory and time
keep-going: true             # one failure does not stop the other cells
keep-incomplete: true        # files appear whole or not at all, so those of a failed job are finished work

slurm-pass-command-as-script: true   # a job's list of stages is too long for one argument
