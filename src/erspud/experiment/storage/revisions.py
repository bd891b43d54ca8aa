"""Revisions of the stages, which are part of every stored path.

Raise one by hand whenever that stage's numbers change: its files and all later ones then count as stale.
Each method and measure has a revision of its own in its table. The golden tests catch a forgotten raise.
"""

FORMAT_VERSION = 1

REVISIONS = {
    "model": 1,  # sample_x, choose_a and form_y
    "import": 2,  # reading and transforming a user's matrix
    "solve": 2,  # what the methods share: the ℓ1 solver, the rank and the zero test
    "greedy": 2,  # Greedy and the status
    "score": 1,
    "applications": 2,  # the studies on photographs, but for their methods
}
