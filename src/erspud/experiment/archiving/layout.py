"""Where things are in an archive. The zip holds one folder, a BagIt bag, and these are in its `data/`."""

PAYLOAD = "data"

EXPERIMENT = "experiment.yaml"
RESULTS = "results"
INPUTS = "inputs"
CODE = "source-code"  # no identifier, so that no plug-in's import can mean it
REQUIREMENTS = "requirements.txt"
CITATION = "CITATION.cff"
README = "README.md"

RESERVED = (EXPERIMENT, RESULTS, INPUTS, CODE, REQUIREMENTS, CITATION, README)

# Fields of bag-info.txt.
FORMAT_FIELD = "Erspud-Format-Version"
FORM_FIELD = "Erspud-Form"
VERSION_FIELD = "Erspud-Version"
