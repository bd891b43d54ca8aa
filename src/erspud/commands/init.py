"""`erspud init`: copy a shipped experiment or cluster profile for the user to edit."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from erspud.errors import InputError, unknown
from erspud.experiment.shipped import SHIPPED


def init(
    name: Annotated[str | None, typer.Argument(help="A shipped experiment; by default demo.")] = None,
    profile: Annotated[str | None, typer.Option(help="Write this cluster profile, such as slurm.")] = None,
) -> None:
    """Write an experiment file, or a cluster profile, to edit."""
    copies = {}
    if name or not profile:
        name = (name or "demo").removesuffix(".yaml")
        experiments = {path.stem: path for path in sorted((SHIPPED / "config").glob("*.yaml"))}
        if name not in experiments:
            raise unknown("experiment", name, experiments)
        copies[Path(f"{name}.yaml")] = experiments[name]
    if profile:
        profiles = {path.name: path for path in (SHIPPED / "profiles").iterdir()}
        if profile not in profiles:
            raise unknown("profile", profile, profiles)
        copies |= {Path("profiles", profile, path.name): path for path in profiles[profile].iterdir()}
    for target in copies:
        if target.exists():
            raise InputError(f"{target} exists already; move it away to get a fresh copy")
    for target, source in copies.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
        print(f"Wrote {target}")
    print(f"Next: erspud run {name or 'EXPERIMENT'}.yaml" + (f" --profile {profile}" if profile else ""))
