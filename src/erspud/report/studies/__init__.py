"""The shipped studies, by the name that an experiment's `study:` key takes. Light to import.

Each is a module here with `sections(rows) -> Iterator[Section]`: its figures, and the findings that it
computes from the summary's rows. Users edit a study's grid, so a module assumes no particular one.
"""

STUDIES = {
    "spielman": "spielman",
    "peers": "peers",
    "sample-complexity": "sample_complexity",
    "fewest-samples": "fewest_samples",
    "pairing": "pairing",
    "sparsity": "sparsity",
    "very-sparse": "very_sparse",
    "rectangular": "rectangular",
    "uniqueness": "uniqueness",
    "concentration": "concentration",
    "overcomplete": "overcomplete",
    "robustness": "robustness",
}
