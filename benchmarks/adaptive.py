"""How often `adaptive-pairs` and `all-pairs` disagree, on cells across the phase boundary."""

from itertools import product

from harness import parser, print_table, timed

import erspud
from erspud.methods.greedy import greedy
from erspud.methods.running import run_method, warm_up
from erspud.model.seeds import method_stream

# For each n and p, densities from mostly recovered to mostly not.
CELLS = {
    (6, 50): (0.15, 0.3, 0.45, 0.6, 0.7),
    (10, 70): (0.08, 0.2, 0.3, 0.4, 0.5),
    (10, 116): (0.2, 0.35, 0.45, 0.55, 0.65),
    (16, 130): (0.1, 0.2, 0.3, 0.35, 0.45),
}
SAME = 1e-9


def compare(n: int, p: int, values: str, seed: int, trials: int) -> dict[str, object]:
    tally = dict.fromkeys(["trials", "all-pairs succeeds", "outcomes differ", "answers differ"], 0)
    seconds = {"all-pairs": 0.0, "adaptive-pairs": 0.0}
    for theta, trial in product(CELLS[n, p], range(trials)):
        A, _, Y = erspud.sample(n, theta, p, values=values, seed=seed, trial=trial)
        answers = []
        for name in seconds:
            spent, found = timed(lambda: run_method(name, Y, method_stream(seed, trial)))  # noqa: B023
            seconds[name] += spent
            answers.append(greedy(Y, found).A)
        every, adaptive = (erspud.relative_error(answer, A) <= SAME for answer in answers)
        tally["trials"] += 1
        tally["all-pairs succeeds"] += every
        tally["outcomes differ"] += every != adaptive
        tally["answers differ"] += erspud.relative_error(*answers) > SAME
    return {
        "n": n,
        "p": p,
        "values": values,
        **tally,
        **{f"{name}, s": each for name, each in seconds.items()},
    }


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--trials", type=int, default=25, help="for each density")
    options = arguments.parse_args()
    warm_up("adaptive-pairs")
    rows = [
        compare(n, p, values, options.seed, options.trials)
        for (n, p), values in product(CELLS, ("gaussian", "rademacher"))
    ]
    title = "adaptive-pairs against all-pairs (target: none differ in 1,000)"
    print_table(title, rows, options.seed)
