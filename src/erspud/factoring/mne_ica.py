"""The class that `mne_export` fills. It stands apart because MNE is optional and slow to import."""

from typing import Any

import numpy as np
from mne.preprocessing import ICA


class ExportedICA(ICA):
    """An ICA whose sources are in the units of Y, where MNE's own have unit variance."""

    source_sizes_: np.ndarray  # the root mean square of each source

    def plot_sources(self, *args: Any, **kwargs: Any) -> Any:
        """As `ICA.plot_sources`, whose scale is fixed, so that sources in volts would be flat lines."""
        unmixing = self.unmixing_matrix_
        # On this object and not a copy, since a click in the figure excludes a component from it.
        self.unmixing_matrix_: np.ndarray = unmixing / self.source_sizes_[:, None]
        try:
            return super().plot_sources(*args, **kwargs)
        finally:
            self.unmixing_matrix_ = unmixing
