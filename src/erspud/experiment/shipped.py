"""Where the workflow, the profiles and the shipped experiments are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]

# A wheel carries them inside the package; an editable install reads them from the checkout.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parents[1]
