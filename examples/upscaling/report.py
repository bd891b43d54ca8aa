"""The table and the figure, from the test photographs' scores."""

import pandas as pd
import xarray
from matplotlib.figure import Figure
from scipy.stats import ttest_rel

job = snakemake  # noqa: F821
test = xarray.load_dataset(job.input[0])
psnr = test["psnr"].to_pandas()

table = pd.DataFrame({"psnr": psnr.mean()})
for method in psnr.columns.drop("erspud"):
    lead, interval = (
        psnr["erspud"] - psnr[method],
        ttest_rel(psnr["erspud"], psnr[method]).confidence_interval(),
    )
    table.loc[method, ["lead", "low", "high", "wins"]] = lead.mean(), *interval, (lead > 0).sum()
table = table.assign(setting=test["setting"].values, back_projections=test["rounds"].values)
table.round(2).to_csv(job.output.table)

figure = Figure(figsize=(8, 6.5), layout="constrained")
top, bottom = figure.subfigures(2, height_ratios=[5, 4])
axes = top.subplots()
for method, marker in zip(["erspud", "random atoms", "one filter", "back-projection"], "ox+|", strict=True):
    axes.plot(psnr[method] - psnr["bicubic"], psnr.index, marker, label=method)
axes.axvline(0, color="black", linewidth=0.8)
axes.grid(axis="y", alpha=0.3)
axes.set(xlabel="PSNR above bicubic interpolation (dB)")
axes.invert_yaxis()
top.legend(loc="outside upper center", ncols=4, frameon=False)

first = test.isel(photograph=0)
shown = {name: first["enlarged"].sel({"method": name}) for name in ["bicubic", "erspud"]} | {
    "original": first.original
}
for axes, (name, piece) in zip(bottom.subplots(1, 3), shown.items(), strict=True):
    axes.imshow(piece, cmap="gray", vmin=0, vmax=1)
    axes.set(title=name, xticks=[], yticks=[])
figure.savefig(job.output.figure, dpi=150)
