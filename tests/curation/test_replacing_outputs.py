"""An output is replaced whole, and nothing of the user's is lost on the way."""

import csv
import itertools
import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from PIL import Image
from torchvision.datasets import ImageFolder

from coreness.curation import output
from coreness.curation.exports.names import ExportNames
from coreness.curation.output import Output
from coreness.curation.saved import load_selection
from coreness.curation.tables import SELECTION_FILES, selection_tables
from coreness.sources.folders import list_folder
from coreness.sources.label_tables import list_table
from coreness.sources.listing import Reading
from coreness.sources.opening import open_source
from coreness.storage import replacement
from coreness.storage.cache import Cache

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's file systems")
SAMPLE = Path(__file__).with_name("selection_format1.json")
NAMES = ("a/1.png", "a/2.png", "b/1.png", "b/2.png")
OLD, NEW = (0, 2), (0, 1, 3)


def write_images(root, names=NAMES):
    for shade, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4), shade).save(root / name)
    return root


class Job:
    """The output's part of a run, on a selection that is given."""

    def __init__(self, source, mirror=False):
        self.source, self.mirror = source, mirror
        self.opened = open_source(source, Reading(), 8, Cache(Path("cache").absolute()))

    def start(self, out, export="copy", force=False):
        started = Output(Path(out).absolute(), export, force, SELECTION_FILES, self.mirror)
        started.check()
        started.check_against(self.opened, [self.source])
        return started

    def finish(self, started, rows):
        saved, names = load_selection(SAMPLE), self.opened.names
        kept = [int(row in rows) for row in range(len(names))]
        saved.table.clear()
        saved.table.update(path=names, label=self.opened.labels, kept=kept)
        files = {"report.html": f"report of {rows}", "selection.json": saved.json()}
        started.write(selection_tables(saved) | files, self.opened, rows)

    def __call__(self, out, rows, export="copy", force=False):
        self.finish(self.start(out, export, force), rows)


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.setattr(replacement, "LOCK_SECONDS", 0)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    return Job(write_images(tmp_path / "data"))


@pytest.fixture(params=["exchange", "no exchange", "mount point"])
def system(request, monkeypatch):
    if request.param == "no exchange":
        monkeypatch.setattr(replacement, "_exchange", lambda *_: False)
    if request.param == "mount point":
        monkeypatch.setattr(replacement, "same_mount", lambda *_: False)
    return request.param


def shown(folder):
    """What a user sees: every file that isn't hidden, and every folder."""
    paths = (p for p in Path(folder).rglob("*") if p.is_dir() or p.name[0] != ".")
    return {p.relative_to(folder).as_posix(): p.is_dir() or p.read_bytes() for p in paths}


def leftovers():
    return {p.name for p in Path().rglob(".coreness*")} - {".coreness-output", ".coreness-lock"}


class Killed(BaseException):
    pass


def stopped_at(step, signal, run):
    """Stop `run` before a change to the disk. After a kill, none of its later changes happen."""
    steps = itertools.count()

    def guarded(function):
        def call(*arguments, **options):
            if function.__name__ == "mkdir" and Path(arguments[0]).exists():
                return function(*arguments, **options)
            now = next(steps)
            if now == step or (now > step and signal is Killed):
                raise signal
            return function(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch, suppress(signal):
        for name in ("rename", "replace", "unlink", "mkdir", "rmdir", "link", "utime", "fsync"):
            patch.setattr(os, name, guarded(getattr(os, name)))
        patch.setattr(replacement, "_exchange", guarded(replacement._exchange))
        run()
        return False
    return True


@linux
@pytest.mark.parametrize("signal", [Killed, KeyboardInterrupt])
@pytest.mark.parametrize("force", [False, True])
def test_a_run_stopped_at_any_step_leaves_a_whole_output_and_goes_on(job, system, force, signal):
    def prepare():
        shutil.rmtree("out", ignore_errors=True)
        if force:
            job("out", OLD)
            Path("out/notes.txt").write_text("mine")
        return shown("out")

    old = prepare()
    job("out", NEW, force=force)
    new, seen = shown("out"), set()
    for step in itertools.count():
        prepare()
        if not stopped_at(step, signal, lambda: job("out", NEW, force=force)):
            break
        if shown("out") not in (old, new):
            assert system != "exchange" and signal is Killed
            with pytest.raises(FileNotFoundError, match="run-the-command-again"):
                ImageFolder("out")
            with pytest.raises(ValueError, match="half written"):
                list_folder(Path("out"), Reading())
            job.start("out", force=force)
            assert shown("out") == new
        seen.add(shown("out") == new)
        job("out", NEW, force=force)
        assert (shown("out"), leftovers()) == (new, set())
    assert seen == {False, True}
    with pytest.raises(ValueError, match="not empty"):
        job("out", NEW)


@linux
@pytest.mark.parametrize(
    ("system", "mirror", "force"),
    [("exchange", False, False), ("mount point", True, True)],
    indirect=["system"],
)
def test_a_run_with_held_out_images_goes_on_after_a_kill(job, system, mirror, force, tmp_path):
    names = ("train/a/1.png", "train/b/1.png", "val/a/1.png", "test/b/1.png")
    job = Job(write_images(tmp_path / "split", names), mirror)
    loaded = ["in/out/train", "in/out/val"] if mirror else ["in/out", "in/out-held-out/val"]

    def prepare():
        shutil.rmtree("in", ignore_errors=True)
        if force:
            job("in/out", (0, 3))
        return [shown(folder) for folder in loaded]

    old = prepare()
    job("in/out", (0, 1, 2), force=force)
    new, whole = [shown(folder) for folder in loaded], shown("in")
    for step in itertools.count(0, 3 if force else 1):
        prepare()
        if not stopped_at(step, Killed, lambda: job("in/out", (0, 1, 2), force=force)):
            break
        for folder, *states in zip(loaded, old, new, strict=True):
            if shown(folder) not in states:
                with pytest.raises(FileNotFoundError):
                    ImageFolder(folder)
        job("in/out", (0, 1, 2), force=force)
        assert (shown("in"), leftovers()) == (whole, set())


@linux
@pytest.mark.parametrize("out", ["data/subset", "data/a/subset"])
def test_staging_is_never_read_as_part_of_the_input(job, out):
    before = ImageFolder("data").samples, list_folder(job.source, Reading()).entries
    for step in itertools.count():
        assert stopped_at(step, Killed, lambda: job(out, NEW))
        assert list_folder(job.source, Reading()).entries == before[1]
        if Path(out).exists():
            break
        assert ImageFolder("data").samples == before[0]
    assert len(ImageFolder(out)) == len(NEW)


@pytest.mark.parametrize("force", [False, True])
def test_of_two_runs_the_later_one_is_refused(job, system, force, monkeypatch):
    if force:
        job("out", (1, 2))
    first, second = (job.start("out", force=force) for _ in range(2))

    def copy_while_the_other_writes(source, target):
        with pytest.raises(ValueError, match="another run is writing"):
            job.finish(second, NEW)
        shutil.copyfile(source, target)

    with monkeypatch.context() as patch:
        patch.setitem(output._LINKERS, "hardlink", copy_while_the_other_writes)
        first.export = "hardlink"
        job.finish(first, OLD)
    written = shown("out")
    with pytest.raises(ValueError, match="another run wrote"):
        job.finish(second, NEW)
    assert (shown("out"), leftovers()) == (written, set())
    assert (tuple(load_selection("out").indices), len(ImageFolder("out"))) == (OLD, len(OLD))


def test_the_working_directory_and_a_link_stay_what_they_are(job, monkeypatch):
    Path("link").symlink_to("real")
    job("link", OLD)
    Path("real").chmod(0o750)
    job("link", NEW, force=True)
    assert Path("link").is_symlink() and Path("real").stat().st_mode & 0o777 == 0o750
    assert len(ImageFolder("real")) == len(NEW)
    monkeypatch.chdir("real")
    job(".", OLD, force=True)
    assert len(ImageFolder(".")) == len(OLD)


@pytest.mark.parametrize("name", ["findings.csv", "report.html", "a/1.png"])
def test_force_keeps_an_edited_file_even_if_its_size_and_time_are_unchanged(job, name):
    job("out", OLD)
    shutil.copytree("out", "copied", copy_function=shutil.copyfile)
    job("copied", NEW, force=True)
    started, path = job.start("out", force=True), Path("out", name)
    stat = path.stat()
    path.write_bytes(path.read_bytes()[::-1])
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    edited = shown("out")
    for attempt in (lambda: job.start("out", force=True), lambda: job.finish(started, NEW)):
        with pytest.raises(ValueError, match=f"{name} was changed"):
            attempt()
    assert shown("out") == edited
    path.unlink()
    job("out", NEW, force=True)


def test_force_keeps_a_file_that_took_a_links_place(job):
    job("out", OLD, "symlink")
    Path("out/a/1.png").unlink()
    Path("out/a/1.png").write_text("retouched")
    with pytest.raises(ValueError, match=r"1\.png was changed"):
        job("out", NEW, force=True)


def test_force_keeps_the_last_copy_even_if_the_export_links_to_it_twice(job):
    Path("again").symlink_to("data/a")
    Path("t.csv").write_text("path,label\ndata/a/1.png,a\nagain/1.png,b\ndata/b/1.png,b\n")
    Job(Path("t.csv").absolute())("out", (0, 1, 2), "hardlink")
    Path("data/a/1.png").unlink()
    Path("data/b/1.png").rename("data/b/moved.png")
    with pytest.raises(ValueError, match=r"lose 2 of its files:\n.*a/1\.png is the last copy"):
        Job(job.source)("out", OLD, force=True)


def test_recovery_keeps_a_file_that_was_edited_after_the_kill(job, monkeypatch):
    monkeypatch.setattr(replacement, "_exchange", lambda *_: False)
    job("out", OLD)
    for step in itertools.count():
        assert stopped_at(step, Killed, lambda: job("out", NEW, force=True))
        if json.loads(Path("out/.coreness-output").read_text())["replaced"]:
            break
    Path("out/findings.csv").write_text("my notes")
    with pytest.raises(ValueError, match=r"findings\.csv changed"):
        job("out", NEW, force=True)
    Path("out/findings.csv").rename("notes.csv")
    job("out", NEW, force=True)


def write_format_1(job, export):
    """The folder as release 0.3.0 wrote it, with a staging folder that a kill left."""
    Path("out/.coreness-partial-x/a").mkdir(parents=True)
    for name in ("a/1.png", "b/1.png"):
        Path("out", name).parent.mkdir()
        export(job.source / name, Path("out", name))
    shutil.copyfile(SAMPLE, "out/selection.json")
    Path("out/report.html").write_text("<html>")
    Path("out/findings.csv").write_text(
        "kind,group,sample,label,note\nunreadable,1,train/a/2.jpg,a,empty\n"
    )
    Path("out/selection.csv").write_text(
        "path,label,kept,rank,coreness,round,rd,weight\ntrain/a/1.jpg,a,1,0,0,1,1,1.5\n"
        "train/a/2.jpg,a,0,,,,,0.0\ntrain/b/1.jpg,b,1,0,0,1,1,0.5\n"
    )
    names = ["a/1.png", "b/1.png", "selection.csv", "findings.csv", "report.html", "selection.json"]
    Path("out/.coreness-output").write_text(json.dumps(names))


@pytest.mark.parametrize("export", [shutil.copyfile, os.link, os.symlink])
def test_an_output_of_format_1_is_replaced(job, system, export):
    write_format_1(job, export)
    job("out", NEW, force=True)
    job("fresh", NEW)
    assert (shown("out"), leftovers()) == (shown("fresh"), set())
    assert json.loads(Path("out/.coreness-output").read_text())["format"] == 3


def test_an_output_of_format_1_keeps_its_edits_and_last_copies(job):
    write_format_1(job, os.link)
    os.utime("out/.coreness-output", (0, Path("out/findings.csv").stat().st_mtime - 60))
    Path("out/findings.csv").write_text("my notes")
    os.utime("out/selection.json", (0, 0))
    Path("data/a/1.png").unlink()
    with pytest.raises(ValueError, match="lose 3 of its files") as error:
        Job(job.source)("out", OLD, force=True)
    assert all(name in str(error.value) for name in ("a/1.png", "findings.csv", "report.html"))


@pytest.mark.parametrize(("text", "cause"), [('{"format": 4}', "upgrade"), ("[1", "damaged")])
def test_a_mark_that_cannot_be_read_gets_its_cause(job, text, cause):
    job("out", OLD)
    Path("out/.coreness-output").write_text(text)
    with pytest.raises(ValueError, match=cause):
        job("out", NEW, force=True)


def test_a_folder_of_the_users_images_stays_visible_and_an_output_stays_hidden(job, tmp_path):
    other = write_images(tmp_path / "other", ("cats/1.png", "dogs/1.png"))
    before = list_folder(other, Reading()).entries
    for force in (False, True):
        job("other/cats", OLD, force=True)
        job("other/subset", OLD, force=force)
        write_images(other, ["subset/plot.png"])
        assert list_folder(other, Reading()).entries == before
    for name in ("cats", "subset"):  # as format 1 lists them
        mark = other / name / ".coreness-output"
        mark.write_text(json.dumps(list(json.loads(mark.read_text())["files"])))
    (other / "subset/plot.png").unlink()
    assert list_folder(other, Reading()).entries == before


def test_litter_blocks_nothing_and_leaves_no_empty_class(job, system):
    Path("out").mkdir()
    for name in (".DS_Store", "Thumbs.db", "desktop.ini"):
        Path("out", name).touch()
    job("out", OLD)
    for name in ("b/.DS_Store", "b/._1.png", "b/Thumbs.db", "b/@eaDir/1.png/thumb.jpg"):
        Path("out", name).parent.mkdir(parents=True, exist_ok=True)
        Path("out", name).touch()
    job("out", (0, 1), force=True)
    assert (ImageFolder("out").classes, len(ImageFolder("out"))) == (["a"], 2)


@linux
def test_odd_names_keep_one_row_each_and_read_back(tmp_path, caplog):
    latin = os.fsdecode(b"caf\xe9")
    names = ["-a/1.png", "'=b/back\\slash.png", "c\rd/e\rf.png", f"g/{latin}.png", "g/h\r\ni.png"]
    job = Job(write_images(tmp_path / "data", names))
    job("out", range(5))
    assert r"not UTF-8: 1, such as g/caf\xe9.png" in caplog.text
    with Path("out/selection.csv").open(encoding="utf-8", newline="") as file:
        assert [len(row) for row in csv.reader(file)] == [3] * 6
    assert sorted(load_selection("out").paths) == sorted(names)
    assert shown("data").items() <= shown("out").items()
    assert (
        list_table(shutil.copy("out/selection.csv", job.source / "t.csv"), Reading()).entries
        == list_folder(job.source, Reading()).entries
    )


@linux
def test_classes_that_differ_in_case_keep_their_names_or_the_change_is_said(
    tmp_path, caplog, monkeypatch
):
    job = Job(write_images(tmp_path / "data", ("A/1.png", "a/1.png", "a b/1.png")))
    job("out", range(3))
    assert ImageFolder("out").class_to_idx == ImageFolder("data").class_to_idx
    assert "differ only in case: 'A' and 'a'" in caplog.text
    monkeypatch.setattr(ExportNames, "_ignores_case", True)
    job("mac", range(3))
    assert ImageFolder("mac").classes == ["A", "a b", "a-5"]
    assert "'a' as 'a-5'" in caplog.text
