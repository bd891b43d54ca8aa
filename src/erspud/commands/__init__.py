"""One file for each subcommand of `erspud`."""
