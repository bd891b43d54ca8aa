"""Lower the assumed noise until it meets the residual, reviewing the atoms on the way.

While the noise is assumed high, a sample takes only its strongest atoms, and there are few local minima.
"""

import numpy as np

from erspud.methods.synthesis.acceleration import Anderson
from erspud.methods.synthesis.fit import Fit
from erspud.methods.synthesis.lengths import synthesis_length
from erspud.methods.synthesis.moves import Limits, common_axes, propose, prune, shear

REVIEW_EVERY = 3
MOST_ROUNDS, MOST_SHEARS = 120, 6
# Levels of the assumed noise. Below the first, supports carry over from round to round. Below the second,
# atoms are proposed only while they are changing. Below the third, supports have stopped changing.
HOT, WARM, COLD = 0.1, 0.03, 1e-4
# The least factors on the assumed variance in a round: while atoms come and go, while it is warm, and after.
SLOW, STEADY, FASTEST = 0.8, 0.6, 1e-3
RELAXATION = 1.5
# A review that adds this share of the atoms holds the noise where it is until the next.
GROWTH = 0.1
# In nats an entry, once the noise is met: the gain from one review to the next that is worth changing atoms
# for, the gain that is worth further rounds, and how much longer than its goal a fit is given up.
WORTH_CHANGING, WORTH_REFINING, HOPELESS = 0.01, 0.001, 0.05


def anneal(fit: Fit, limits: Limits, goal: float, rng: np.random.Generator) -> bool:
    """Find the atoms, from a high assumed noise. Returns False if the length stalls far above `goal`."""
    room = max(len(fit.atoms), limits.most + limits.most // 4 + 3)
    count, proposed, changes, growing, length = len(fit.atoms) // 4, 0, 1, False, np.inf
    for turn in range(1, MOST_ROUNDS + 1):
        hot, m = fit.level > HOT, len(fit.atoms)
        (fit.code_afresh if hot else fit.recode)()
        if turn % REVIEW_EVERY:
            fit.update(RELAXATION if hot else 1.0)
            held = (turn % REVIEW_EVERY == 1 and shear(fit)) or growing
            fit.cool(1 if held else SLOW if changes else STEADY, 0.5 if hot else 1)
            continue

        previous, length = length, synthesis_length(fit) if fit.at_noise else np.inf
        stalled = previous - WORTH_CHANGING < length < np.inf
        if stalled and length > goal + HOPELESS:
            return False
        stalled &= not growing
        last = stalled or turn == MOST_ROUNDS or not (changes or fit.level > WARM)
        kept = np.ones(m, bool)
        if proposed or changes or (last and m > limits.unproved):
            kept = prune(fit, limits if last or fit.level < WARM else Limits(limits.fewest, m, m), rng)
        adopted, grown = int(kept[m - proposed :].sum()), int(kept.sum()) - (m - proposed)
        changes, growing = adopted + max(-grown, 0), grown > GROWTH * m
        last &= stalled or turn == MOST_ROUNDS or not changes
        count = min(max(3, count // 2, min(3 * adopted, m // 2)), room - int(kept.sum()))
        new = fit.atoms[:0] if last or count < 1 else propose(fit, kept, count, rng)
        fit.update(RELAXATION if hot else 1.0)
        fit.replace_atoms(kept, new)
        proposed = len(new)
        if last:
            break
        fit.cool(1 if growing else SLOW if changes else STEADY, 0.5 if hot else 1)

    converge(fit, goal)
    if len(fit.atoms) > limits.unproved:  # a shear may have left one without work
        _trim(fit, limits, goal, rng)
    fit.recode()
    if len(axes := common_axes(fit)):
        fit.replace_atoms(np.ones(len(fit.atoms), bool), axes)
        fit.error_odds = float(fit.codes.samples.size)
        fit.code_afresh()
        _trim(fit, limits._replace(unproved=len(fit.atoms)), goal, rng)
    return True


def _trim(fit: Fit, limits: Limits, goal: float, rng: np.random.Generator) -> None:
    fit.recode()
    if not (kept := prune(fit, limits, rng)).all():
        fit.replace_atoms(kept, fit.atoms[:0])
        converge(fit, goal)


def converge(fit: Fit, goal: float = np.inf) -> None:
    """Improve the atoms that there are, until the noise or double precision is all that is left."""
    length, shears, anderson = np.inf, 0, Anderson()
    for turn in range(MOST_ROUNDS):
        fit.recode()
        review, done = turn % REVIEW_EVERY == 0, False
        if review and not fit.exact:
            previous, length = length, synthesis_length(fit) if fit.at_noise else np.inf
            if max(goal + HOPELESS, previous - WORTH_CHANGING) < length < np.inf:
                return
            done = previous - WORTH_REFINING < length < np.inf
        largest = fit.update(anderson=anderson)
        done |= fit.exact and largest < 1
        sheared = (done or (review and fit.level > COLD)) and shears < MOST_SHEARS and shear(fit)
        if sheared:
            shears += 1
            anderson.restart()
        if done and not sheared:
            return
        # An atom that lags behind the assumed noise is left wrong for good, as other atoms absorb its error.
        fit.cool(1 if sheared else np.clip(2 * largest, FASTEST, 1))
