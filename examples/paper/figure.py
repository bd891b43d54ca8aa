"""The paper's figure: a sample of the model, and each method's mean angle. Snakemake supplies `snakemake`."""

import xarray
from matplotlib.figure import Figure

job = snakemake  # noqa: F821
summary = xarray.load_dataset(job.input.summary).to_dataframe()
X = xarray.load_dataset(job.input.truth[0])["X"][0, :, :60]

figure = Figure(figsize=(job.params.width, 0.4 * job.params.width), layout="constrained")
left, right = figure.subplots(1, 2)
left.imshow(X, cmap="RdBu", vmin=-1.5, vmax=1.5, aspect="auto")
left.set(title="X at θ = 0.2", xlabel="sample", ylabel="source")
for (method, cutoff), rows in summary.groupby(["method", "cutoff"], dropna=False):
    label = f"ours, cutoff {cutoff:g}" if method == "ours" else method
    right.plot(rows.groupby("theta")["angle"].mean(), marker="o", markersize=3, label=label)
right.set(title="Mean angle to the true atoms", xlabel="θ", ylabel="degrees")
figure.legend(loc="outside right center", frameon=False, fontsize="small")
figure.savefig(job.output[0])
