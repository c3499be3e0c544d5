import json
import os
import re
import shutil
import subprocess
import sys
import time
import zipfile
from dataclasses import fields
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from samples import QUICK, composed

from coreness import conf
from coreness.commands.usage import choices
from coreness.datasets import DATASETS
from coreness.experiments import estimate
from coreness.experiments.records import Records, read_arrays
from coreness.experiments.settings import Config
from coreness.models import MODELS
from coreness.selectors import SELECTORS
from coreness.training import loop

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture
def trainings(monkeypatch):
    """The split and the options of each training run on a subset."""
    calls, train = [], loop.train
    import_module("coreness.signals.from_proxy")  # first, so that proxies keep the real one

    def spy(model, recipe, domain, split, **options):
        calls.append((split, options))
        return train(model, recipe, domain, split, **options)

    monkeypatch.setattr(loop, "train", spy)
    return calls


def test_the_protocols_are_those_that_an_override_gives(hydra):
    for name, protocol in hydra.protocols().items():
        assert composed([f"protocol={name}"]).cell.protocol == protocol


def test_the_help_lists_every_choice_and_setting_and_loads_nothing_heavy():
    program = "import sys; from coreness.commands.run import main; main(); print(*sys.modules)"
    out = subprocess.check_output([sys.executable, "-c", program, "--help"], text=True)
    text, _, modules = out.strip().rpartition("\n")
    assert not {"hydra", "matplotlib", "numba", "scipy", "torch"} & set(modules.split())
    files = {path.stem for path in conf.FOLDER.glob("*/*.yaml")}
    assert files | {"paper/glister", "rkcore_table1"} <= set(re.findall(r"[\w/]+", text))
    assert set(re.findall(r"^  (\w+):", text, re.MULTILINE)) >= {f.name for f in fields(Config)}


def test_every_choice_composes_and_a_component_has_its_defaults(hydra, tmp_path):
    (tmp_path / "weights.pt").touch()
    members = {"selector": SELECTORS, "model": MODELS, "dataset": DATASETS}
    for group, names in choices().items():
        for name in names:
            extra = ["proxy.weights=weights.pt"] if name == "checkpoint" else []
            config = composed([f"{group}={name}", *extra])
            json.dumps(config.settings())
            if name in members.get(group, ()):
                assert getattr(config, group) == members[group][name]()
    assert composed(["selector=paper/glister"]).selector == SELECTORS["glister"](rounds=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fracton=0.1", "unknown setting 'fracton'; did you mean 'fraction'?"),
        ("+fracton=0.1", "unknown setting 'fracton'; did you mean 'fraction'?"),
        ("recipe.epoch=3", "did you mean 'recipe.epochs'?"),
        ("+proxy.recipe.epoch=3", "did you mean 'proxy.recipe.epochs'?"),
        ("fraction=1.5", "fraction must be a number in (0, 1]; got 1.5"),
        ("fraction=0", "fraction must be a number in (0, 1]"),
        ("fraction=nan", "fraction must be a number in (0, 1]"),
        ("seed=1.5", "could not be converted to Integer"),
        ("selector.beta=abc", "selector.beta=abc: "),
        ("selector=kcentre", "there is no selector 'kcentre'; choose from"),
        ("selector=paper/foo", "choose from cwkc_cifar10, "),
        ("-m seed=0,x", "seed: Value 'x'"),
        ("names.cover=Ours", "as in +names.cover=NAME"),
        ("filter=seed:0", "needs task=report or log"),
        ("selector=indices", "indices needs selector.file=FILE"),
        ("task=fit", "task must be one of"),
        ("device=gpu", "device must be auto, cpu, cuda"),
        ("device=cuda:99", "but PyTorch sees"),
        ("seed=0,1", "add -m"),
        ("fraction", "must read name=value"),
        ("fraction=0.001", "fewer than the 10 classes"),
        ("selector=rhc fraction=0.1", "rhc sets its own size"),
        ("dataset=cifar10", "Put data_batch_1"),
        ("task=report", "there are no records"),
        ("task=figures class_name=dog", "there is no class 'dog'"),
        ("-m fraction=0.1,1.5", "got 1.5"),
        ("-m selector=random,kcentre", "there is no selector 'kcentre'"),
    ],
)
def test_a_mistake_is_one_line_and_no_work_is_done(command, results, arguments, message):
    code, out, err = command(*arguments.split())
    assert (code, out) == (1, "")
    assert len(err.splitlines()) == 1
    assert message in err
    assert not results.exists()


def test_a_run_is_recorded_and_not_repeated(command, results, fashion, trainings, tmp_path):
    arguments = "selector=rkcore_high", "fraction=0.0333", "recipe.epochs=3"
    assert command(*arguments)[0] == 0
    records = Records(results)
    (record,) = records.all
    indices = records.indices(record)
    assert len(indices) == record.selection.kept == round(0.0333 * 5000)
    assert_array_equal(trainings[0][0].images, fashion.train.images[indices])
    accuracies = [epoch["accuracy"] for epoch in record.history]
    assert (record.accuracy.last, record.accuracy.best) == (accuracies[-1], max(accuracies))
    assert np.mean(record.accuracy.per_class) == pytest.approx(record.accuracy.last)
    assert record.protocol == "custom"
    assert tmp_path.name not in record.path(results).read_text()
    assert [path.name for path in tmp_path.iterdir() if "x=1" not in path.name] == []

    assert "already recorded" in command(*arguments, "group=other", "device=auto")[2]
    assert len(trainings) == 1


def test_only_settings_that_matter_are_in_a_records_key(hydra):
    def settings(*overrides):
        return composed(list(overrides)).settings()

    assert settings() == settings("fraction=0.1", "device=cpu", "tracking=none", "roots.data=x")
    assert settings("selector=random") == settings("selector=random", "proxy=resnet18")
    assert settings("selector=full") == settings("selector=full", "fraction=0.3", "control=true")
    assert settings("task=select") == settings("task=select", "model=vgg1", "recipe.lr=1")
    changes = (
        "seed=1 fraction=0.2 proxy.seed=1 proxy.layer=layer3 recipe.lr=1 model.width=8 control=true"
    )
    assert all(settings(change) != settings() for change in changes.split())


def test_a_protocol_is_named_only_if_it_was_followed(hydra):
    def name(*overrides):
        return composed(list(overrides)).cell.protocol_name(hydra.protocols())

    assert name() == name("recipe.augment=false") == "quick"
    assert name("experiment=rkcore_table1") == "paper"
    assert name("protocol=paper", "recipe.epochs=5") == name("model=resnet18") == "custom"
    assert name("protocol=paper_fcn", "recipe.augment=true") == "custom"
    assert name("task=select") is None


def test_weights_and_prototypes_reach_the_trainer(command, results, fashion, trainings):
    command("selector=craig", "fraction=0.01")
    (record,) = Records(results).all
    weights = read_arrays(record.path(results).with_suffix(".npz"))["weights"]
    assert weights.std() > 0.1
    assert_allclose(trainings[0][1]["weights"], weights)

    command("-m", "selector=rhc", "control=false,true")
    real = set(map(bytes, fashion.train.images))
    prototypes, control = (split for split, _ in trainings[1:])
    assert len(prototypes) == len(control)
    assert np.mean([bytes(image) not in real for image in prototypes.images]) > 0.5
    assert set(map(bytes, control.images)) <= real


def test_failed_jobs_do_not_lose_the_others(command, results):
    code, _, err = command(
        "-m", "selector=random", "dataset=cifar10,fashion_mini", "recipe.lr=1e9,0.1"
    )
    assert code == 1
    assert "2 of 4 jobs cannot run" in err
    by_status = {record.status: record for record in Records(results).all}
    assert by_status.keys() == {"diverged", "trained"}
    assert by_status["diverged"].accuracy is None
    assert "diverged" in command("task=report")[1]


def test_the_paper_protocol_is_priced_up_front_and_never_switched(command, monkeypatch, results):
    monkeypatch.setattr(estimate, "_seconds_per_sample", lambda *_: 1 / 100)
    code, _, err = command("experiment=rkcore_table1", "device=cpu", "dataset=cifar10", quick=False)
    # 40 runs of 150 x (10,000 + 10,000 / 3) samples, and a proxy of 150 x 50,000.
    assert "40 runs, of which 0" in err
    assert (
        err.index("about 10 days on this CPU") < err.index("PROTOCOL=quick") < err.index("Put data")
    )
    assert code == 1
    assert not results.exists()


def test_streamed_imagenet_end_to_end(command, photos, results):
    arguments = "dataset=imagenet", "dataset.size=32", "dataset.classes=[n01,n03]", "fraction=0.5"
    code, _, err = command("-m", *arguments)
    assert code == 0
    assert "seconds on this CPU" in err  # the estimate is for these 24 images
    assert "1 are already recorded" in command("-m", *arguments)[2]
    assert Records(results).all[0].selection.per_class == [6, 6]
    assert command(*arguments, "task=figures", "class_name=n03")[0] == 0
    assert [p.name for p in results.glob("figures/local/*.png")] == [
        "rkcore_figure2_imagenet_n03_convnet-after-1-epoch.png"
    ]


def test_a_killed_sweep_goes_on_to_the_same_result(command, results):
    arguments = "selector=random", "fraction=0.05", "recipe.epochs=3", "seed=0,1,2", "-m"
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}  # they affect the rounding
    program = [sys.executable, "-m", "coreness.commands.run"]
    sweep = subprocess.Popen([*program, *QUICK, *arguments], env=os.environ | threads)
    while sweep.poll() is None and not list(results.glob("records/*/*.json")):
        time.sleep(0.005)
    sweep.kill()
    sweep.wait()
    assert "already recorded)" in command(*arguments)[2]
    resumed = [record.history for record in Records(results).all]
    shutil.rmtree(results)
    command(*arguments)
    assert len(resumed) == 3
    assert resumed == [record.history for record in Records(results).all]


def test_a_wheel_holds_every_file_that_the_package_reads(tmp_path):
    for name in ("src", "conf", "results/published"):
        shutil.copytree(
            REPOSITORY / name,
            tmp_path / name,
            ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"),
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, tmp_path)
    expected = {p.relative_to(tmp_path / "src").as_posix() for p in tmp_path.glob("src/**/*.*")}
    expected |= {
        f"coreness/{p.relative_to(tmp_path).as_posix()}" for p in tmp_path.glob("conf/**/*.*")
    }
    published = tmp_path / "results" / "published"
    expected |= {
        f"coreness/published/{p.relative_to(published).as_posix()}"
        for p in published.rglob("*.jsonl")
    }
    expected.add("coreness/published/__init__.py")
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], check=True, capture_output=True)
    (wheel,) = tmp_path.glob("dist/*.whl")
    assert {
        name for name in zipfile.ZipFile(wheel).namelist() if "dist-info" not in name
    } == expected
