import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr
import yaml

from erspud import InputError
from erspud.experiment.planning import applications
from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.survey import describe

SHIPPED = Path(__file__).parents[2] / "config" / "applications.yaml"


def miniature(folder, **changes):
    settings = yaml.safe_load(SHIPPED.read_text(encoding="utf-8"))
    settings |= {"trials": 1, "methods": ["l4"], "figures": []}
    settings["grid"] |= {"theta": 0.5, "p": 100}
    separation, patches = settings["applications"].values()
    separation |= {
        "photographs": ["brick", "camera"],
        "size": 32,
        "noise": 0,
        "methods": ["volume", "fastica"],
    }
    patches |= {"train": "brick", "test": "camera", "count": 500, "size": 32, "methods": ["l4"]}
    patches |= {"atoms": 63, "baselines": ["dct", "scikit-learn"]}
    patches |= {"denoising": 20, "inpainting": 50, "compression": 4} | changes
    (folder / "mini.yaml").write_text(yaml.safe_dump(settings))
    return folder / "mini.yaml"


def test_the_study_runs_and_then_computes_only_what_is_new(tmp_path):
    def run(config):
        command = [Path(sys.executable).with_name("erspud"), "run", config, "--cores", "1"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("results/cells/applications/**/*.nc")}

    first = run(miniature(tmp_path))
    assert len(first) == 2 + 3 * (1 + 3)
    config = miniature(tmp_path, compression=[4, 12])
    assert "14 of 17 files are done" in describe(read_experiment(config), tmp_path / "results")
    second = run(config)
    assert len(second) == 17
    assert first.items() <= second.items()
    compressed = [xr.load_dataset(path) for path in second if "task=compression" in str(path)]
    psnr = {(each.method, each.level): each["psnr"].item() for each in compressed}
    assert all(psnr[method, 12] > psnr[method, 4] for method in ("dct", "scikit-learn", "l4"))
    page = (tmp_path / "results/applications/report.html").read_text(encoding="utf-8")
    for expected in (
        "times that of fastica",
        "In compression, l4 beats DCT at",
        "of 2 levels",
        "Lav Varshney",
    ):
        assert expected in page
    assert len(list(tmp_path.glob("results/applications/figures/*.png"))) == 5


def test_the_shipped_study_tests_on_photographs_that_it_did_not_learn_from():
    patches = read_experiment(SHIPPED).settings.applications.patches
    assert not set(patches.train) & set(patches.test)


def test_a_missing_extra_is_reported_before_any_job(monkeypatch):
    monkeypatch.setattr(applications, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="`images` extra"):
        read_experiment(SHIPPED).check_runnable()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"test": "cammera"}, "did you mean 'camera'"),
        ({"denosing": 10}, "did you mean 'denoising'"),
        ({"size": 100}, "size = 100.*multiple of 8"),
        ({"atoms": 100}, "l4 cannot learn more atoms than features"),
        ({"methods": ["mine:fit"]}, "built-in methods only"),
        ({"methods": [{"name": "l4", "label": "DCT"}]}, "two different ones are called 'DCT'"),
    ],
)
def test_mistakes_are_refused_by_name(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_experiment(miniature(tmp_path, **changes))
