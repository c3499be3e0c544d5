"""coreness-select, from its arguments to its files."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import blobs
from select_files import write_embeddings

import coreness
from coreness.commands.arguments import say
from coreness.curation import options
from coreness.selectors import SELECTORS


def test_help_and_a_cached_run_load_no_torch(select, photos, weights):
    Path(weights.with_name("config.json")).write_text('{"architecture": "test_resnet"}')
    select(photos)
    weights_arguments = ["--model", str(weights), "--size", "32"]
    for arguments, absent in (
        (["--help"], "numpy"),
        ([str(photos), "--out", "again", "--keep", "50%", "--verify", *weights_arguments], "torch"),
    ):
        code = f"import sys, atexit; atexit.register(lambda: print({absent!r} in sys.modules))"
        code += "; from coreness.commands.select import main; main()"
        done = subprocess.run(
            [sys.executable, "-c", code, *arguments], capture_output=True, text=True
        )
        assert (done.returncode, done.stdout.split()[-1]) == (0, "False"), done.stderr
    weights.with_name("config.json").unlink()


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--keep", "ten"], 2, "such as 10%"),
        (["--keep", "1.5"], 2, "such as 10%"),
        (["--tolerance", "2"], 2, "goes with --keep auto"),
        (["--keep", "1"], 1, "is a count"),
        (["--keep", "37"], 1, "all 36 samples"),
        (["--keep", "1%"], 1, "fewer than the 3 classes"),
        (["--method", "covr"], 1, "method must be one of"),
        (["--method", "deepfool"], 1, "needs a network"),
        (["--method", "rhc"], 1, "makes new images"),
        (["--method", "rhckon", "--keep", "9"], 1, "sets its own size"),
        (["--method", "cwkc", "--keep", "auto"], 1, "tries every size"),
        (["--model", "absent.pt"], 1, "no file of weights"),
        (["--labels", "absent.npy"], 1, "no file or folder"),
        (["--out", ".", "--force"], 1, "holds the input"),
    ],
)
def test_mistakes_are_named_before_any_work(select, photos, embedded, arguments, code, message):
    found, out, err = select(photos, *arguments)
    assert (found, out, embedded) == (code, "", [])
    assert message in err
    assert not Path("out").exists()


def test_keep():
    texts = ["10%", "0.5 %", ".1", "1.0", "500", "Auto"]
    assert [repr(options.parse_keep(t)) for t in texts] == [
        "0.1",
        "0.005",
        "0.1",
        "1.0",
        "500",
        "None",
    ]


def test_every_method_that_fits_runs_on_embeddings():
    source = write_embeddings(*blobs([40, 30], spread=0.6)[:2])
    for name, schema in SELECTORS.items():
        if not (schema.needs_network or schema.needs_file or schema.synthetic):
            table = coreness.select_images(source, method=name, verify=True).table
            assert table["index"] == list(range(70))
            assert {table["label"][i] for i in np.flatnonzero(table["kept"])} == {0, 1}


def test_clean_embeddings_give_what_the_array_function_gives():
    features, labels, _ = blobs([60, 40, 50], width=32, spread=0.7)
    saved = coreness.select_images(write_embeddings(features, labels), 0.2, seed=4)
    assert_array_equal(saved.indices, coreness.select(features, labels, 0.2, seed=4).indices)
    assert saved.table["coreness"] == coreness.rk_core(features, labels).coreness.tolist()


def test_a_name_that_stdout_cannot_encode_is_spelled_out(monkeypatch):
    monkeypatch.setattr("sys.stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    say("café", "猫")
    assert out.buffer.getvalue() == b"caf\xe9\n\\u732b\n"
