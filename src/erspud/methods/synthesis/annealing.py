"""Lower the assumed noise until it meets the residual, reviewing the atoms on the way.

While the noise is assumed high, a sample takes only its strongest atoms, and there are few local minima.
"""

import numpy as np

from erspud.methods.synthesis.fit import Fit
from erspud.methods.synthesis.lengths import synthesis_length
from erspud.methods.synthesis.moves import propose, prune, shear

MAX_ROUNDS, MAX_CHANGING_ROUNDS = 200, 90
REVIEW_EVERY = 3
# Levels of the assumed noise. Below the first, supports carry over from round to round. Below the second,
# atoms are proposed only while some are being adopted. Below the third, supports have stopped changing.
HOT, WARM, COLD = 0.1, 0.03, 1e-4
# The least factors on the assumed variance in a round: while atoms come and go, while it is warm, and after.
SLOW, STEADY, FASTEST = 0.8, 0.6, 1e-3
RELAXATION = 1.5
# A review that adds this share of the atoms holds the noise where it is until the next.
GROWTH = 0.1
# A fit has converged when a round moves the atoms and the noise by less than this, in squared standard errors,
LEAST_CHANGE = 0.1
# and a search saves less than this of a sample's cost.
LEAST_GAIN = 0.02
# A fit that has met its noise is given up if it is this many nats an entry longer than its goal.
HOPELESS = 0.05


def anneal(fit: Fit, fewest: int, most: int, goal: float, rng: np.random.Generator) -> None:
    """Find from `fewest` to `most` atoms, starting from a fit whose assumed noise is high."""
    unproved, proved = most if fewest == most else min(fit.atoms.shape[1], most), False
    count, proposed, changes, growing, calm = len(fit.atoms) // 4, 0, 1, False, 0
    for turn in range(1, MAX_ROUNDS):
        reached, m = calm > REVIEW_EVERY, len(fit.atoms)
        hot, warm = (fit.level > level and not reached for level in (HOT, WARM))
        if not (warm or proposed or changes or (m > unproved and not proved)):
            break
        (fit.code_afresh if hot else fit.recode)()
        review = turn % REVIEW_EVERY == 0
        if review:
            if turn >= 4 * REVIEW_EVERY and _hopeless(fit, goal):
                return
            may_change = turn < MAX_CHANGING_ROUNDS
            kept = np.ones(m, bool)
            proved = not (warm and may_change)
            if proposed or changes or (proved and m > unproved):
                kept = prune(fit, fewest, *((most, unproved) if proved else (m, m)), rng)
            adopted, grown = int(kept[m - proposed :].sum()), int(kept.sum()) - (m - proposed)
            changes, growing = adopted + max(-grown, 0), grown > GROWTH * m
            count = max(3, count // 2, min(3 * adopted, m // 2))
            wanted = may_change and (warm or changes) and m < 2 * most
            new = propose(fit, kept, count, rng) if wanted else fit.atoms[:0]
        fit.update(RELAXATION if hot else 1.0)
        sheared = turn % REVIEW_EVERY == 1 and shear(fit)
        if review:
            fit.replace_atoms(kept, new)
            proposed = len(new)
        calm = calm + 1 if reached or (fit.variance > 0.9 and not growing) else 0
        least = 1.0 if growing or sheared else SLOW if changes else STEADY
        fit.cool(max(np.sqrt(fit.variance) if hot else fit.variance, least))
    converge(fit, goal)
    if len(fit.atoms) > unproved:  # a shear may have left one without work
        fit.recode()
        if not (kept := prune(fit, fewest, most, unproved, rng)).all():
            fit.replace_atoms(kept, fit.atoms[:0])
            converge(fit, goal)


def converge(fit: Fit, goal: float = np.inf) -> None:
    """Improve the atoms that there are, until the noise or double precision is all that is left."""
    for turn in range(1, MAX_ROUNDS):
        gain = fit.recode()
        if turn % REVIEW_EVERY == 0 and _hopeless(fit, goal):
            return
        largest, change = fit.update()
        at_noise = fit.variance > 0.8 and change < LEAST_CHANGE and gain < LEAST_GAIN
        done = at_noise or (fit.exact and largest < 1)
        checks = done or (turn % REVIEW_EVERY == 1 and fit.level > COLD)
        sheared = checks and turn < MAX_CHANGING_ROUNDS and shear(fit)
        if done and not sheared:
            return
        # An atom that lags behind the assumed noise is left wrong for good, as other atoms absorb its error.
        fit.cool(max(fit.variance, 1.0 if sheared else np.clip(2 * largest, FASTEST, 1.0)))


def _hopeless(fit: Fit, goal: float) -> bool:
    return goal < np.inf and fit.variance > 0.9 and synthesis_length(fit) > goal + HOPELESS
