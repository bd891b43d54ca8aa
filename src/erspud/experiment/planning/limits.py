"""The largest experiment that is accepted."""

from erspud.errors import InputError

LIMITS = {
    "bytes in the experiment file": 1_000_000,
    "values in the experiment file": 200_000,
    "steps in a range": 10_000,
    "cells": 100_000,
    "searches": 2_000,
    "rows in the summary (cells × methods × trials)": 10_000_000,
    "blocks of trials (over all cells and methods)": 300_000,
    "shards in one run": 100_000,
    "features (n)": 10_000,
    "atoms (m)": 10_000,
    "entries in Y (n × p)": 500_000_000,
    "entries in X (m × p)": 500_000_000,
    "samples (p) for all-pairs": 200_000,
    "characters in a folder's name": 240,
}


def check_limit(what: str, amount: float, where: str = "", remedy: str = "use fewer") -> None:
    if amount > LIMITS[what]:
        prefix = f"{where}: " if where else ""
        raise InputError(f"{prefix}too many {what}: the limit is {LIMITS[what]:,}; {remedy}")
