"""The table and the figure, from the errors on the test ratings."""

import numpy as np
import pandas as pd
import xarray
from matplotlib.figure import Figure

job = snakemake  # noqa: F821
test = xarray.load_dataset(job.input[0])
squares = test["error"].to_pandas().T ** 2

# One user's errors go together, so the bootstrap draws users and not ratings.
by_user = squares.groupby(test["user"].values)
sums, counts = by_user.sum().to_numpy(), by_user.size().to_numpy()
draws = np.random.default_rng(0).integers(len(sums), size=(2000, len(sums)))
resampled = pd.DataFrame(
    np.sqrt(sums[draws].sum(axis=1) / counts[draws].sum(axis=1)[:, None]), columns=squares.columns
)

table = pd.DataFrame({"rmse": np.sqrt(squares.mean())})
for baseline in ["biases", "low rank"]:
    table[f"less {baseline}"] = table["rmse"] - table["rmse"][baseline]
    interval = resampled.sub(resampled[baseline], axis=0).quantile([0.025, 0.975])
    table[[f"less {baseline}, low", f"less {baseline}, high"]] = interval.T
table = table.assign(setting=test["setting"].values).sort_values("rmse", ascending=False)
table.to_csv(job.output.table, float_format="%.4f")

figure = Figure(figsize=(7, 2.8), layout="constrained")
axes, rows = figure.subplots(), table.drop("biases")
axes.hlines(rows.index, rows["less biases, low"], rows["less biases, high"])
axes.plot(rows["less biases"], rows.index, "o")
axes.axvline(0, color="black", linewidth=0.8)
axes.margins(y=0.15)
axes.locator_params(axis="x", nbins=5)
axes.set(
    title="Held-out ratings, with 95% intervals",
    xlabel="RMSE less that of the biases alone (lower is better)",
)
figure.savefig(job.output.figure, dpi=150)
