"""The keys of an experiment file that say whom to cite and on what terms."""

import re
from typing import Annotated, Any

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from pydantic import AfterValidator, PlainValidator

from erspud.errors import InputError, unknown

# Those of the Citation File Format.
_AUTHOR_KEYS = ("name", "given-names", "family-names", "name-particle", "affiliation", "orcid", "email")


def _author(given: Any) -> dict[str, str]:
    author = dict(given) if isinstance(given, dict) else {"name": given}
    for key, value in author.items():
        if key not in _AUTHOR_KEYS:
            raise unknown("key", key, _AUTHOR_KEYS)
        if not (isinstance(value, str) and value.strip()):
            raise InputError(f"{key} must be text, not {value!r}")
    if ("name" in author) == ("family-names" in author) or (
        "name" in author and author.keys() - {"name", "orcid", "email"}
    ):
        raise InputError("give a person `family-names` and `given-names`, or a group a `name` alone")
    if "orcid" in author:
        if not (digits := re.search(r"(\d{4}-){3}\d{3}[\dX]$", author["orcid"])):
            raise InputError(f"the orcid {author['orcid']!r} does not end like 0000-0000-0000-0000")
        author["orcid"] = f"https://orcid.org/{digits[0]}"
    if "email" in author and not re.fullmatch(r"\S+@\S+\.\S{2,}", author["email"]):
        raise InputError(f"{author['email']!r} is not an email address")
    return author


def _license(given: str) -> str:
    try:
        name = str(canonicalize_license_expression(given))
    except InvalidLicenseExpression:
        name = ""
    if not re.fullmatch(r"(?!LicenseRef-)[\w.-]+", name):
        raise InputError(f"{given!r} is not one SPDX identifier, such as CC-BY-4.0, CC0-1.0 or MIT")
    return name


def _doi(given: str) -> str:
    if not (doi := re.search(r"10\.\d{4,9}(\.\d+)?/[\w:/\-.()\[\];]+$", given, re.ASCII)):
        raise InputError(f"{given!r} is not a DOI, which reads 10.PREFIX/SUFFIX")
    return doi[0]


Author = Annotated[Any, PlainValidator(_author)]
License = Annotated[str, AfterValidator(_license)]
Doi = Annotated[str, AfterValidator(_doi)]
