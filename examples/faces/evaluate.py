"""Choose each method's settings for each budget on the validation faces, and then code the test faces."""

import coder
import numpy as np
import pandas as pd
import xarray
from prepare import augment, from_blocks, split, to_blocks

STEPS = np.geomspace(2, 0.04, 14)  # of the quantiser
BITS_OF_A_NONZERO = 6  # a first guess, which `coder.quantise` corrects
MODEL_FACES = 300  # training copies from which the bits' probabilities are estimated


class Codec:
    """Codes faces at every step. The cost is in bits, or in coefficients if there is no `tradeoff`."""

    def __init__(self, A, mean, copies, tradeoff=None):
        self.A, self.mean, self.tradeoff, self.side = A, mean, tradeoff, round(len(A) ** 0.5)
        self.prices = (tradeoff or 0.1) * BITS_OF_A_NONZERO * STEPS**2
        if tradeoff:
            blocks, self.models = to_blocks(copies[:MODEL_FACES], self.side), []
            for step, codes in zip(STEPS, coder.sparse_codes(A, blocks, self.prices), strict=True):
                first = coder.fit_model(np.rint(codes / step))
                self.models.append(
                    coder.fit_model(coder.quantise(A, blocks / step, codes / step, first, tradeoff))
                )

    def __call__(self, faces):
        """The cost, the PSNR and the decoded picture, by step and face."""
        blocks, costs, pictures = to_blocks(faces - self.mean, self.side), [], []
        for index, codes in enumerate(coder.sparse_codes(self.A, blocks, self.prices)):
            cost = codes != 0
            if self.tradeoff:
                step, model = STEPS[index], self.models[index]
                levels = coder.quantise(self.A, blocks / step, codes / step, model, self.tradeoff)
                codes, cost = step * levels, coder.bits(levels, model)
            costs.append(cost.reshape(len(faces), -1).sum(axis=1))
            pictures.append((self.mean + from_blocks(codes @ self.A.T)).clip(0, 1))
        pictures = np.array(pictures)
        return np.array(costs), -10 * np.log10(((pictures - faces) ** 2).mean(axis=(2, 3))), pictures


def psnr_at(budget, costs, psnr):
    """Each face's PSNR at exactly this cost, interpolated between the steps on either side."""
    if not ((costs.min(axis=0) <= budget) & (budget <= costs.max(axis=0))).all():
        raise ValueError(f"a budget of {budget} is beyond what STEPS gives for some face")
    return np.array(
        [np.interp(budget, np.sort(x), y[np.argsort(x)]) for x, y in zip(costs.T, psnr.T, strict=True)]
    )


def evaluate(settings, dictionaries):
    faces = split(settings)
    mean, copies = augment(faces["train"])
    bases = [("erspud", A) for A in dictionaries]
    for side in settings["pca_sides"]:
        blocks = to_blocks(copies, side)
        bases.append(("PCA", np.linalg.eigh(blocks.T @ blocks)[1]))

    rows = []
    for method, A in bases:
        for tradeoff in [None, *settings["tradeoffs"]]:
            codec, unit = Codec(A, mean, copies, tradeoff), "bits" if tradeoff else "coefficients"
            costs, psnr, _ = codec(faces["validation"])
            setting = f"{codec.side} × {codec.side}, {A.shape[1]} atoms" + (
                f", {tradeoff}" if tradeoff else ""
            )
            for budget in settings["budgets"][unit]:
                rows.append((unit, budget, method, setting, psnr_at(budget, costs, psnr).mean(), codec))
    validation = pd.DataFrame(rows, columns=["unit", "budget", "method", "setting", "psnr", "codec"])

    chosen = validation.loc[validation.groupby(["unit", "budget", "method"])["psnr"].idxmax()]
    scores, decoded = [], []
    for row in chosen.itertuples():
        costs, psnr, pictures = row.codec(faces["test"])
        scores.append(psnr_at(row.budget, costs, psnr))
        decoded.append(pictures[np.abs(costs - row.budget).argmin(axis=0), np.arange(costs.shape[1])])
    test = xarray.Dataset(
        {
            "psnr": (("case", "face"), scores),
            "decoded": (("case", "face", "y", "x"), decoded),
            "original": (("face", "y", "x"), faces["test"]),
        },
        {name: ("case", chosen[name].tolist()) for name in ["unit", "budget", "method", "setting"]},
    )
    return validation.drop(columns="codec"), test


if __name__ == "__main__":
    job = snakemake  # noqa: F821
    dictionaries = [xarray.load_dataset(path)["A"][0].to_numpy() for path in job.input.recoveries]
    validation, test = evaluate(job.params.settings, dictionaries)
    validation.to_csv(job.output.validation, index=False)
    test.to_netcdf(job.output.test)
