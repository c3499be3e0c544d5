"""Zip and tar archives and WebDataset shards, read and exported."""

import bz2
import gzip
import io
import lzma
import pickle
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import webdataset
from format_files import export, png, read, seen, write

from coreness.sources.formats import archive_index, blocks

KINDS = ["zip", "tar", "tar.gz", "tar.bz2", "tar.xz"]
FILES = {"pets/val/dog/4.png": 4, "pets/train/dog/2.png": 2, "pets/train/cat/0.png": 0}
FILES |= {"pets/train/cat/1.png": 1, "__MACOSX/pets/train/cat/._0.png": "", "pets/LICENSE": ""}
PETS = {0: ("train", "cat"), 1: ("train", "cat"), 2: ("train", "dog"), 4: ("val", "dog")}


@pytest.mark.parametrize("kind", KINDS)
def test_an_archive_reads_as_its_folder_and_exports_as_an_archive(kind):
    samples = read(write(f"pets.{kind}", FILES))
    assert seen(samples) == PETS
    store = pickle.loads(pickle.dumps(samples.listing.store))
    assert store.content(samples.names.index("pets/val/dog/4.png")) == png(4)
    assert not list(Path().rglob("*.png"))
    export(samples, [2], {1: "dog"})
    wanted = {0: ("train", "cat"), 1: ("train", "dog"), 4: ("val", "dog")}
    assert seen(read(f"out/export.{kind}")) == seen(read("out")) == wanted
    assert seen(read(write(f"pets.{kind}", FILES | {"pets/val/dog/4.png": 5})))[5] == PETS[4]


@pytest.mark.parametrize(
    "archives",
    [
        {
            "train.zip": {"cat/0.png": 0, "cat/1.png": 1, "dog/2.png": 2},
            "val.zip": {"dog/4.png": 4},
        },
        {
            "train/cat.tar": {"0.png": 0, "1.png": 1},
            "train/dog.tar": {"2.png": 2},
            "val/dog.tar": {"4.png": 4},
        },
        {
            "part-1.tar": {"train/cat/0.png": 0, "train/dog/2.png": 2},
            "part-2.tar": {"train/cat/1.png": 1, "val/dog/4.png": 4},
        },
    ],
)
def test_a_folder_of_archives_is_one_set(archives):
    for name, files in archives.items():
        write(f"set/{name}", files)
    assert seen(read("set")) == PETS


def test_a_table_may_name_the_images_of_an_archive():
    archive = write("set/train.zip", {"train/a.png": 0, "train/b.png": 1})
    write("set", {"labels.csv": "id,label\nb,dog\na,cat\n"})
    wanted = {0: ("train", "cat"), 1: ("train", "dog")}
    assert seen(read("set")) == seen(read("set/labels.csv")) == wanted
    export(read("set/labels.csv", images=archive))
    assert seen(read("out/export.csv")) == wanted


def test_names_that_leave_the_archive_and_links_are_never_followed():
    write(".", {"outside.png": 9})
    archive = write("in/pets.tar", {"cat/0.png": 0, "/dog/2.png": 2, "../dog/3.png": 3})
    with tarfile.open(archive, "a") as file:
        for name, kind, target in (
            ("dog/link.png", tarfile.SYMTYPE, str(Path("outside.png").absolute())),
            ("cat/same.png", tarfile.LNKTYPE, "cat/0.png"),
        ):
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            file.addfile(member)
    samples = read(archive)
    assert samples.names == ["cat/0.png", "cat/same.png", "dog/2.png"]
    assert samples.listing.store.content(1) == png(0)
    assert "../dog/3.png, dog/link.png" in samples.notes[-1]


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
@pytest.mark.parametrize(
    ("limit", "cause"),
    [("MEMBER_LIMIT", "more than 3 members"), ("SIZE_LIMIT", "holds more"), ("SMALL", "100 times")],
)
def test_an_archive_past_a_limit_is_refused_before_it_is_unpacked(kind, limit, cause, monkeypatch):
    archive = write(f"pets.{kind}", FILES | {"zeros": bytes(3 << 20)})
    monkeypatch.setattr(archive_index, limit, 3)
    blocks_read, hold = [], blocks.Blocks._hold
    monkeypatch.setattr(blocks.Blocks, "_hold", lambda *a: blocks_read.append(1) or hold(*a))
    with pytest.raises(ValueError, match=cause):
        read(archive)
    assert len(blocks_read) <= 1


def test_a_zip_files_members_are_counted_before_they_are_listed(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 3)
    archive = write("pets.zip", FILES)
    monkeypatch.setattr(archive_index, "MEMBER_LIMIT", 5)
    monkeypatch.delattr(zipfile, "ZipFile")
    with pytest.raises(ValueError, match="more than 5 members"):
        read(archive)


@pytest.mark.parametrize("kind", KINDS)
def test_a_download_that_was_cut_short_is_refused(kind):
    archive = write(f"pets.{kind}", FILES)
    content = archive.read_bytes()
    for size in (0, 100, 3072 if kind == "tar" else len(content) - 30):
        archive.write_bytes(content[:size])
        with pytest.raises(ValueError, match="is not a whole"):
            read(archive)


def test_joined_tar_files_are_read_to_the_end_and_a_damaged_member_is_named():
    parts = [write(f"{i}.tar.gz", {f"{name}/{i}.png": i}) for i, name in enumerate(("cat", "dog"))]
    Path("all.tar.gz").write_bytes(b"".join(part.read_bytes() for part in parts) + bytes(20))
    assert read("all.tar.gz").labels == ["cat", "dog"]
    content = bytearray(write("pets.zip", FILES).read_bytes())
    content[60] ^= 1
    Path("pets.zip").write_bytes(content)
    with pytest.raises(ValueError, match=r"4\.png: damaged in the archive"):
        read("pets.zip")


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_scattered_reads_give_the_bytes_at_a_cost_that_is_not_quadratic(module, monkeypatch, rng):
    for name, value in (("BLOCK", 512), ("LEAST_MEMORY", 2048), ("_CHUNK", 100)):
        monkeypatch.setattr(blocks, name, value)
    if module is gzip:
        monkeypatch.setattr(blocks, "MOST_MEMORY", 2048)
    content = rng.integers(64, size=100_000, dtype="u1").tobytes()
    Path("packed").write_bytes(
        module.compress(content[:51_200]) + module.compress(content[51_200:])
    )
    unpacked, hold = [], blocks.Blocks._hold
    monkeypatch.setattr(blocks.Blocks, "_hold", lambda *a: unpacked.append(1) or hold(*a))
    files, offsets = (
        blocks.CompressedFiles([Path("packed")]),
        rng.integers(101_000, size=300).tolist(),
    )
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda offset: files.read(0, offset, 700), offsets))
    assert found == [content[offset : offset + 700] for offset in offsets]
    assert len(unpacked) < 1500  # starting again for each read would take about 30,000


def write_shards(fields):
    Path("set").mkdir()
    for split, shades in (("train", range(5)), ("validation", [5])):
        with webdataset.ShardWriter(f"set/{split}-%04d.tar", maxcount=3, verbose=0) as shards:
            for shade in shades:
                shards.write({"__key__": f"n/{shade % 3}", "png": png(shade), **fields(shade)})


def test_webdataset_shards_read_and_export_as_the_library_has_them():
    write_shards(
        lambda i: {"cls": i % 2, "json": {"label": i % 2, "site": f"s{i // 2}"}, "txt": "é"}
    )
    samples = read("set", group_column="site")
    assert seen(samples) == {i: ("val" if i == 5 else "train", str(i % 2)) for i in range(6)}
    assert samples.groups == ["s0", "s0", "s1", "s1", "s2", "s2"]
    assert "can't hold" in export(samples, [1, 3, 4], {0: "7", 2: "cat"})
    assert seen(read("out")) == {0: ("train", "7"), 2: ("train", "0"), 5: ("val", "1")}
    with Path("out/shards/train-0000.tar").open("rb") as file:
        members = webdataset.tariterators.tar_file_expander([{"url": "", "stream": file}])
        first, second = map(webdataset.Decoder([]), webdataset.tariterators.group_by_keys(members))
    assert (first["__key__"], first["cls"], first["json"]) == ("n/0", 7, {"label": 7, "site": "s0"})
    assert (second["png"], second["txt"]) == (png(2), "é")


def test_shards_with_only_captions_have_no_labels():
    write_shards(lambda i: {"txt": f"a photo of {i}", "mask.png": png(99)})
    assert set(seen(read("set", needs_labels=False)).items()) == {
        (i, ("val" if i == 5 else "train",)) for i in range(6)
    }


def test_a_zip_from_a_mac_keeps_its_accents():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("cafXX/0.png", png(0))
        archive.writestr("tea\\1.png", png(1))
    Path("mac.zip").write_bytes(file.getvalue().replace(b"XX", "é".encode()))
    assert read("mac.zip").labels == ["café", "tea"]
