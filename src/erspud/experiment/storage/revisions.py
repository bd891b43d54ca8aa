"""Revisions of the stages, which are part of every stored path.

Raise one by hand whenever that stage's numbers change: its files and all later ones then count as stale.
Each method and measure has a revision of its own in its table. The golden tests catch a forgotten raise.
Code that was edited and not recorded has its fingerprint after the number, as in `2~5f0c9a1be2`.
"""

from erspud.experiment.fingerprints.package import edits
from erspud.experiment.storage.cells import Cell
from erspud.experiment.storage.tokens import is_users, name_of
from erspud.methods.table import METHODS
from erspud.theory.table import MEASURES

FORMAT_VERSION = 1

REVISIONS = {
    "model": 1,  # sample_x, choose_a and form_y
    "import": 2,  # reading and transforming a user's matrix
    "solve": 2,  # what the methods share: the ℓ1 solver, the rank and the zero test
    "greedy": 2,  # Greedy and the status
    "score": 2,
    "applications": 2,  # the studies on photographs, but for their methods
}


def revision(name: str) -> str:
    return f"{REVISIONS[name]}{edits(name)}"


def source_revision(cell: Cell) -> str:
    """Of a cell's Y."""
    units = [cell.source, *["offset"] * ("+offset=" in cell.data)]
    return f"{REVISIONS[cell.source]}{edits(*units)}"


def method_revision(token: str) -> str:
    """Of a method or a measure. A plug-in has its fingerprint in its token."""
    if is_users(token):
        return "1"
    name = name_of(token)
    units = [name, *["augment"] * ("rectangular=augment" in token)]
    return f"{(METHODS.get(name) or MEASURES[name]).revision}{edits(*units)}"
