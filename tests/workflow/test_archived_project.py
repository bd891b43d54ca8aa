"""A user's own Snakefile goes into the archive, and runs from it."""

import json
import shutil
import sys
from pathlib import Path

SNAKEMAKE = {"program": [Path(sys.executable).with_name("snakemake"), "--cores", "2"]}
FILES = {
    "workflow/Snakefile": """
import erspud
from names import NAMES
open("parsed", "w").close()
configfile: "config/e.yaml"
module er:
    snakefile: erspud.snakefile()
    config: config
use rule * from er as er_*
include: "rules/plots.smk"
rule paper:
    default_target: True
    input: expand("plots/{name}.txt", name=NAMES)
""",
    "workflow/names.py": "NAMES = ['a', 'b']",
    "workflow/rules/plots.smk": """
rule count:
    input: "results/e/report.html", "notes.txt"
    output: temp("count.txt")
    shell: "sh count.sh > {output}"
rule plot:
    input: "count.txt"
    output: "plots/{name}.txt"
    params: config["extra"]["word"]
    script: "../scripts/plot.py"
""",
    "workflow/scripts/plot.py": """
from shout import loud
open(snakemake.output[0], "w").write(loud(snakemake.params[0]))
""",
    "workflow/scripts/shout.py": "loud = str.upper",
    "config/mine.py": "def fit(Y, rng): return Y[:, :3]",
    "count.sh": "cat notes.txt",
    "notes.txt": "3",
}
SETTINGS = {"trials": 1, "grid": {"n": 3, "k": 1, "p": 20}, "methods": ["mine:fit"], "figures": []}
SETTINGS |= {"style": "../../journal.mplstyle", "extra": {"word": "done"}}


def test_what_the_snakefile_used_is_packed_and_runs_again(project):
    folder = project.folder
    unused = {"plots/private.txt": "", "workflow/scripts/old.py": "", "../journal.mplstyle": "font.size: 9"}
    for name, text in (FILES | unused | {"config/e.yaml": json.dumps(SETTINGS)}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    project.command("paper", "er_archive", **SNAKEMAKE)
    shutil.unpack_archive(folder / "results/e/e.zip", folder.parent / "reader")
    data = folder.parent / "reader/e/data"
    listed = {
        line.strip() for line in (data / "README.md").read_text().splitlines() if line.startswith("    ")
    }
    assert all((data / name).is_file() for name in listed)
    own = {name for name in listed if not name.endswith("journal.mplstyle")}
    assert own == {*FILES, "mine.py", "config/e.yaml", "plots/a.txt", "plots/b.txt"} != listed

    (folder / "parsed").unlink()
    (folder / "notes.txt").unlink()
    (folder / "workflow/scripts/plot.py").touch()
    said = project.command("archive", "config/e.yaml")
    assert "  plots/b.txt\n" in said
    assert "plots/a.txt is older than workflow/scripts/plot.py" in said
    assert "notes.txt does not exist" in said
    assert not (folder / "parsed").exists()

    (folder.parent / "journal.mplstyle").unlink()
    shutil.rmtree(data / "plots")
    project.folder, project.results = data, data / "results"
    assert project.run_with(**SNAKEMAKE) == {}
    assert (data / "plots/a.txt").read_text() == "DONE"
    next(data.glob("config/inputs/*/journal.mplstyle")).write_text("font.size: 10")
    assert project.run_with("er_all", **SNAKEMAKE) == {"summary": 1}
