"""The table and the figure, from the test faces' scores."""

import pandas as pd
import xarray
from matplotlib.figure import Figure
from scipy.stats import ttest_rel

job = snakemake  # noqa: F821
test = xarray.load_dataset(job.input[0]).set_index(case=["unit", "budget", "method"])

rows = []
for unit, budget in test.indexes["case"].droplevel("method").unique():
    pca, ours = (test.sel(case=(unit, budget, method)) for method in ["PCA", "erspud"])
    interval = ttest_rel(ours["psnr"].values, pca["psnr"].values).confidence_interval()
    means = pca["psnr"].mean().item(), ours["psnr"].mean().item()
    rows.append(
        (unit, budget, *means, means[1] - means[0], *interval, pca.setting.item(), ours.setting.item())
    )
columns = ["unit", "budget", "PCA", "erspud", "difference", "low", "high", "PCA setting", "erspud setting"]
table = pd.DataFrame(rows, columns=columns)
table.to_csv(job.output.table, index=False, float_format="%.2f")

figure = Figure(figsize=(8, 6.5), layout="constrained")
top, bottom = figure.subfigures(2)
for axes, (unit, part) in zip(top.subplots(1, 2, sharey=True), table.groupby("unit"), strict=True):
    for method in ["erspud", "PCA"]:
        axes.plot(part["budget"], part[method], marker="o", label=method)
    axes.set(
        title=f"At equal {unit}", xlabel=f"{unit} a face", xticks=part["budget"], ylabel="mean PSNR (dB)"
    )
    axes.label_outer()
axes.legend(frameon=False)

budget = table.query("unit == 'bits'")["budget"].max()
shown = {"original": test["original"]}
shown |= {method: test["decoded"].sel(case=("bits", budget, method)) for method in ["PCA", "erspud"]}
bottom.suptitle(f"The first test faces, at the step nearest to {budget} bits")
for axes, (name, faces) in zip(bottom.subplots(3), shown.items(), strict=True):
    axes.imshow(xarray.concat(list(faces[:8]), "x"), cmap="gray", vmin=0, vmax=1)
    axes.set(ylabel=name, xticks=[], yticks=[])
figure.savefig(job.output.figure, dpi=150)
