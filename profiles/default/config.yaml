# Always in force. Its keys override a cluster profile's, so cores and rate limits do not belong here.

# Rule bodies only hand their job to a warm worker, so they need no Snakemake process of their own.
force-use-threads: true
scheduler: greedy

# A path defines its file: editing a rule must not redo a solve.
drop-metadata: true
rerun-triggers: [mtime]

# The workflow locks the results folder itself, with a lock that dies with its run.
nolock: true

# Files appear whole or not at all, so one that a killed run left behind is finished work.
ignore-incomplete: true
