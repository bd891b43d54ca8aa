"""Run the shipped studies, time them against their targets, and print their findings.

A study whose results are already in `--results` is only brought up to date, so give an empty folder to time
it. `--docs` rewrites the figures and findings of docs/results.md from the reports. `--seeds 1 2` also runs
those seeds, and exits with 1 if any of them gives another verdict.
"""

import argparse
import html
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import print_table, timed
from PIL import Image

from erspud.report.studies import STUDIES

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "results.md"
FINDING = r'<b class="(\w+)">.*?<span>(?:<em>(.*?)</em> )?(.*?)</span>'
TARGET_MINUTES = 20
SPIELMAN_MINUTES = 5  # for the 600 trials of single-column


def run(study: str, results: Path, cores: int, *flags: str) -> tuple[float, float]:
    """Wall and CPU minutes, workers included."""
    command = [Path(sys.executable).with_name("erspud"), "run", ROOT / "config" / f"{study}.yaml"]
    command += ["--results", results, "--cores", str(cores), *flags]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    wall, _ = timed(lambda: subprocess.run(command, check=True, stdout=sys.stderr))
    return wall / 60, (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / 60


def findings(report: Path) -> dict[str, str]:
    """Each section's findings as Markdown, by the section's name."""
    sections = re.findall(
        r'<section id="(.*?)">(.*?)</section>', report.read_text(encoding="utf-8"), re.DOTALL
    )
    return {
        name: "".join(_markdown(*found) for found in re.findall(FINDING, section))
        for name, section in sections
    }


def _markdown(verdict: str, claim: str, text: str) -> str:
    line = f"- *{claim}* {text} **{verdict.capitalize()}.**\n" if claim else f"- {text}\n"
    return re.sub(r"n\^(\S*\d)", r"n<sup>\1</sup>", html.unescape(line))


def verdicts(report: Path) -> list[tuple[str, str]]:
    """Each claim with its verdict."""
    found = re.findall(FINDING, report.read_text(encoding="utf-8"))
    return [(html.unescape(claim), verdict) for verdict, claim, _ in found if claim]


def refresh_docs(folder: Path) -> None:
    """Fill each `<!-- STUDY/SECTION -->` block of the page with that section's figure and findings."""
    listed = findings(folder / "report.html")

    def block(match: re.Match[str]) -> str:
        name = match[1]
        with Image.open(folder / "figures" / f"{name}.png") as figure:
            small = figure.convert("RGB").quantize(128, dither=Image.Dither.NONE)
        small.save(PAGE.parent / "figures" / f"{name}.png", optimize=True)
        return f"<!-- {folder.name}/{name} -->\n![{name}](figures/{name}.png)\n\n{listed[name]}<!-- end -->"

    pattern = rf"<!-- {folder.name}/([\w-]+) -->.*?<!-- end -->"
    PAGE.write_text(
        re.sub(pattern, block, PAGE.read_text(encoding="utf-8"), flags=re.DOTALL), encoding="utf-8"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=f"any of {', '.join(STUDIES)}; by default all")
    parser.add_argument("--results", type=Path, help="where to keep the results; by default they are deleted")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--docs", action="store_true")
    parser.add_argument("--seeds", type=int, nargs="*", default=[])
    arguments = parser.parse_args()
    rows, changed = [], False
    for study in arguments.studies or STUDIES:
        with tempfile.TemporaryDirectory() as scratch:
            results = (arguments.results or Path(scratch)).resolve()
            wall = cpu = 0.0
            if study == "spielman":
                wall, cpu = run(study, results, arguments.cores, "--cell", "method=single-column")
                rows.append(("spielman, single-column alone", wall, SPIELMAN_MINUTES, cpu))
            more_wall, more_cpu = run(study, results, arguments.cores)
            rows.append((study, wall + more_wall, TARGET_MINUTES, cpu + more_cpu))
            print(
                f"\n### {study}\n\n{''.join(findings(results / study / 'report.html').values())}", flush=True
            )
            if arguments.docs:
                refresh_docs(results / study)
            shipped = verdicts(results / study / "report.html")
            for seed in arguments.seeds:
                run(study, results, arguments.cores, "--config", f"seed={seed}", f"name={study}-{seed}")
                own = verdicts(results / f"{study}-{seed}" / "report.html")
                changed |= own != shipped
                print(f"Seed {seed}: {'the same verdicts' if own == shipped else own}", flush=True)
    headings = ("study", "minutes", "target", "CPU minutes")
    print_table(
        f"Studies, with --cores {arguments.cores}", (dict(zip(headings, row, strict=True)) for row in rows)
    )
    sys.exit(changed)


if __name__ == "__main__":
    main()
