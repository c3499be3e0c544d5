"""Rewrites the tables in the docs that come from the benchmark records.

Each table follows a comment such as `<!-- table: scale -->`, which names its function below. The
text around the tables is written by hand, and is left as it is.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
RECORDS = ROOT / "results/benchmarks"
PAGE = ROOT / "docs/speed.md"
FULL_PAGE = RECORDS / "README.md"
_OTHER_PAGES = "choosing-labels", "features", "images", "report"
PAGES = PAGE, FULL_PAGE, *(ROOT / f"docs/{name}.md" for name in _OTHER_PAGES)

Row = dict[str, Any]
Lines = Iterator[list[object]]
"""A header, then the rows."""

_DEEPCORE_MS = {
    "kcenter": 1_300,
    "herding": 1_100,
    "cal": 1_200,
    "craig": 3_400,
    "graph_cut": 4_000,
    "facility_location": 5_700,
    "gradmatch": 17_700,
}
"""From a separate measurement of DeepCore's selection step: 500 of 5,000, on one thread."""

_AUTHORS_CPU_SECONDS = {"mnist": 22, "fashion_mnist": 19, "cifar10": 57}
"""From a separate measurement of the GHCIDR authors' clustering, on one thread."""

_LABELLING_TABLE = "labelling_cifar100-from-class-folders.md"

_TABLES: dict[str, Callable[[], Lines]] = {}


def table(build: Callable[[], Lines]) -> Callable[[], Lines]:
    _TABLES[build.__name__] = build
    return build


def record(name: str) -> Row:
    return json.loads((RECORDS / f"{name}.json").read_text(encoding="utf-8"))


def rows(name: str, **wanted: object) -> list[Row]:
    found = record(name)["rows"]
    return [row for row in found if all(row.get(key) == value for key, value in wanted.items())]


def number(value: object) -> str:
    if not isinstance(value, float):
        return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def times(ratio: float) -> str:
    return f"{ratio:,.{0 if ratio >= 10 else 1}f}×"


def against(theirs: float, ours: float, unit: float = 1) -> str:
    return f"{number(theirs * unit)} ({times(theirs / ours)})"


def span(values: Iterable[float], show: Callable[[float], str] = number) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys([show(ordered[0]), show(ordered[-1])]))


def machine(name: str) -> str:
    hardware = record(name)["hardware"]
    return f"{hardware['cores']} core{'s' * (hardware['cores'] > 1)} of {hardware['cpu']}"


def speed_up(found: list[Row], theirs: str = "plain", ours: str = "seconds") -> list[str]:
    """Our times in milliseconds, and how many times longer the other route takes."""
    taken = span(1e3 * r[ours] for r in found)
    return [f"{taken} ms", span((r[theirs] / r[ours] for r in found), times)]


def training_summary(name: str) -> list[object]:
    found = rows(name)
    job = f"Train each of {len(found)} networks on CIFAR-10, in {found[0]['precision']}"
    gains = span((r["rate"] / r["plain_rate"] for r in found), times)
    rates = f"{span(r['rate'] for r in found)} images/s"
    return [job, "A float32 `DataLoader` loop", rates, gains]


@table
def headlines() -> Lines:
    yield [f"Job, on {machine('rkcore')}", "Compared with", "coreness", "Speed-up"]
    ranked, peeled = rows("rkcore"), rows("peel")
    job = f"Rank a class of {span(r['size'] for r in ranked)} samples with RK-core"
    yield [job, "NumPy and networkx", *speed_up(ranked)]
    job = f"Find the cores of a graph of {span(r['edges'] for r in peeled)} edges"
    yield [job, "NetworKit", *speed_up(peeled, "networkit")]
    yield ["Cluster a training set, as GHCIDR does", "scikit-learn", *speed_up(rows("clustering"))]
    usual = [r for r in rows("selectors", size=5_000) if "plain" in r]
    cover = [r for r in usual if r["method"] == "cover"]
    yield ["Pick 500 of 5,000 with `cover`, the default", "NumPy", *speed_up(cover)]
    job = f"The same, with each of {len(usual)} selectors"
    yield [job, "NumPy and scikit-learn", *speed_up(usual)]
    timed = [r | {"theirs": ms / 1e3} for r in usual if (ms := _DEEPCORE_MS.get(r["method"]))]
    job = f"The same, with {len(timed)} of them on one thread"
    yield [job, "DeepCore, timed separately", *speed_up(timed, "theirs", "one_thread")]
    yield training_summary("training")
    most = max(rows("scale", function="cover"), key=lambda r: r["samples"])
    job = f"Keep 10% of {most['samples']:,} samples in {most['classes']:,} classes with `cover`"
    yield [job, "", f"{number(most['seconds'])} s", ""]


@table
def headlines_gpu() -> Lines:
    found = rows("selectors_gpu")
    yield [f"Job, on one {found[0]['device']}", "Compared with", "coreness", "Speed-up"]
    yield training_summary("training_gpu")
    for size in sorted({r["size"] for r in found}):
        own = rows("selectors_gpu", size=size)
        job = f"Keep 5% of {size:,} with each of {len(own)} selectors"
        yield [job, f"coreness on {machine('selectors_gpu')}", *speed_up(own, "cpu", "cuda")]


@table
def hardware() -> Lines:
    yield ["Records", "CPU", "BLAS kernels", "coreness", "torch", "Date"]
    names = "rkcore peel intrinsics clustering selectors selectors_large training interfaces stages"
    shared: dict[tuple[str, ...], list[str]] = {}
    names += " start_up scale soft_labels_and_sampling cost_photos training_gpu selectors_gpu"
    for name in names.split():
        own = record(name)
        kernels = "{internal_api}, {architecture}".format(**own["hardware"]["blas"])
        versions = own["versions"]["coreness"], own["versions"]["torch"]
        setting = machine(name), kernels, *versions, own["created"][:10]
        shared.setdefault(setting, []).append(f"[{name}]({name}.json)")
    for cells, links in shared.items():
        yield [", ".join(links), *cells]


@table
def rkcore() -> Lines:
    yield ["Class", "coreness, ms", "Plain, ms", "Leaner plain, ms", "Half of the product, ms"]
    for r in rows("rkcore"):
        plain = (against(r[key], r["seconds"], 1e3) for key in ("plain", "plain_upper_triangle"))
        yield [f"{r['size']:,} × {r['width']}", 1e3 * r["seconds"], *plain, 1e3 * r["half_product"]]


@table
def peel() -> Lines:
    yield ["Edges", "Degrees", "`peel`, ms", "igraph, ms", "NetworKit, ms"]
    for r in rows("peel"):
        peers = (against(r[key], r["seconds"], 1e3) for key in ("igraph", "networkit"))
        yield [r["edges"], r["degrees"], 1e3 * r["seconds"], *peers]


@table
def intrinsics() -> Lines:
    yield ["Routine", "Job", "With it, ms", "Without it, ms"]
    for r in rows("intrinsics"):
        without = against(r["without"], r["seconds"], 1e3)
        yield [f"`{r['intrinsic']}`", r["job"], 1e3 * r["seconds"], without]


@table
def clustering() -> Lines:
    header = "Dataset|Input|Seconds|CPU seconds|scikit-learn, s|Authors' code, CPU s|Peak memory"
    yield [*header.split("|")]
    for r in rows("clustering"):
        ours = r["seconds"], r["cpu_seconds"], against(r["plain"], r["seconds"])
        authors, memory = _AUTHORS_CPU_SECONDS.get(r["dataset"]), r["peak_memory_over_float32_data"]
        yield [f"`{r['dataset']}`", r["dtype"], *ours, authors, memory]


@table
def selectors() -> Lines:
    header = "Selector|50 of 500, ms|Plain|500 of 5,000, ms|Plain|Same picks|One thread|DeepCore"
    yield [*header.split("|"), "5,000 of 100,000, s", "Peak, GB"]
    for usual in sorted(rows("selectors", size=5_000), key=lambda row: -row.get("plain", 0)):
        method = usual["method"]
        line: list[object] = [f"`{method}`" if "plain" in usual else f"({method})"]
        for r in (*rows("selectors", method=method, size=500), usual):
            line += [
                1e3 * r["seconds"],
                against(r["plain"], r["seconds"], 1e3) if "plain" in r else "",
            ]
        one, deepcore = 1e3 * usual["one_thread"], _DEEPCORE_MS.get(method)
        (large,) = rows("selectors_large", method=method) or [{}]
        yield [
            *line,
            None if usual.get("same_picks") is None else f"{usual['same_picks']:.0%}",
            one,
            deepcore and against(deepcore, one),
            large.get("seconds"),
            large.get("peak_gb"),
        ]


@table
def peers() -> Lines:
    found = [row for row in rows("selectors") if "by" in row]
    yield ["Facility location by", "Seconds", "Objective"]
    for r in found:
        yield [r["by"], against(r["seconds"], found[0]["seconds"]), f"{r['objective']:.4f}"]


@table
def regions() -> Lines:
    yield ["Exact", "In five regions", "A random draw"]
    for r in rows("selectors", size=10_000):
        yield [f"{r[key]:.4f}" for key in ("exact", "five_regions", "random")]


@table
def start_up() -> Lines:
    yield ["What", "Seconds"]
    yield from ([r["what"], r["seconds"]] for r in rows("start_up"))


@table
def interfaces() -> Lines:
    sizes = "small", "usual", "10x"
    yield ["Selector", *(f"{size}: function / cold / warm" for size in sizes)]
    for first in rows("interfaces", size="small"):
        cells = (rows("interfaces", size=size, method=first["method"])[0] for size in sizes)
        label = f"`{first['method']}`" if "function" in first else "All, as one sweep"
        yield [
            label,
            *(
                " / ".join(number(r.get(k, "-")) for k in ("function", "cold", "warm"))
                for r in cells
            ),
        ]


@table
def stages() -> Lines:
    parts = "proxy", "features", "selection", "training"
    yield ["Job", "Size", "Cold", *(f"of which {part}" for part in parts), "Warm", "Recorded"]
    for cold in rows("stages", state="cold"):
        later = {r["state"]: r["whole"] for r in rows("stages", job=cold["job"], size=cold["size"])}
        times_taken = cold["whole"], *map(cold.get, parts), later["warm"], later.get("recorded")
        yield [f"`{cold['job']}`", cold["size"], *times_taken]


def _training(name: str) -> Lines:
    yield ["Model", "Batch", "Plain", "coreness", "Plain accuracy", "coreness accuracy"]
    for r in rows(name):
        scores = (f"{r[f'{p}accuracy']:.1f} ± {r[f'{p}std']:.1f}" for p in ("plain_", ""))
        rates = r["plain_rate"], against(r["rate"], r["plain_rate"])
        yield [f"`{r['model']}`", r["batch_size"], *rates, *scores]


@table
def training() -> Lines:
    return _training("training")


@table
def soft_labels_and_sampling() -> Lines:
    variants = "soft_labels", "rs2", "infobatch", "margins"
    yield ["Job", "With neither", "Soft labels", *(f"`{name}`" for name in variants[1:])]
    for usual in rows("soft_labels_and_sampling", variant="usual"):
        own = rows("soft_labels_and_sampling", job=usual["job"])
        cells = {r["variant"]: against(r["seconds"], usual["seconds"]) for r in own}
        yield [usual["job"], usual["seconds"], *map(cells.get, variants)]


@table
def training_gpu() -> Lines:
    header, *body = _training("training_gpu")
    yield [*header, "Side by side", "Compiled", "Both", "GPU"]
    keys = "side_by_side_rate", "compiled_rate", "compiled_side_by_side_rate", "device"
    for line, r in zip(body, rows("training_gpu"), strict=True):
        yield [*line, *map(r.get, keys)]


@table
def selectors_gpu() -> Lines:
    yield ["Selector", "Class", "GPU, s", "CPU, s", "Same picks"]
    for r in rows("selectors_gpu"):
        same = f"{r['same_picks']:.0%}"
        yield [f"`{r['method']}`", r["size"], r["cuda"], against(r["cpu"], r["cuda"]), same]


@table
def scale() -> Lines:
    yield ["Samples", "Classes", "`rk_core`, s", "GB", "`cover`, s", "GB"]
    for a, b in zip(*(rows("scale", function=f) for f in ("rk_core", "cover")), strict=True):
        samples = f"{a['samples']:,}{' identical' * a['identical']}"
        yield [samples, a["classes"], a["seconds"], a["peak_gb"], b["seconds"], b["peak_gb"]]


@table
def embedding() -> Lines:
    yield ["Route", "ms an image", "Speed-up", "CPU ms an image", "Speed-up in CPU time"]
    for r in rows("cost_photos", cached=None):
        yield [r["route"], r["ms"], times(r["speed_up"]), r["cpu_ms"], times(r["cpu_speed_up"])]


@table
def own_images() -> Lines:
    yield [f"Job, on {machine('audit_speed')}", "Seconds", "Peak memory, MB", "Script"]
    ours, theirs = rows("audit_speed")
    job = f"Audit {ours['rows']:,} rows of CIFAR-10's features"
    yield [job, ours["seconds"], None, "`bench_audit_speed.py`"]
    yield ["The same with cleanlab's Datalab", theirs["datalab_seconds"], None, None]
    for r in rows("second_budget"):
        job = f"Select another budget from {r['images']:,} cached images, with the report"
        yield [job, r["seconds"], r["megabytes"], "`bench_second_budget.py`"]
    for r in rows("one_class")[:2]:
        job = f"A first selection from one class of {r['samples']:,} embeddings"
        yield [job, r["seconds"], None, "`bench_one_class.py`"]


@table
def cached_features() -> Lines:
    yield ["Cached features", "CPU seconds to find and read them"]
    yield from ([r["cached"], r["seconds"]] for r in rows("cost_photos", route=None))


@table
def runtimes() -> Lines:
    yield ["Runtime", "Seconds to prepare", "ms an image", "Cosine to fp32"]
    for r in rows("runtimes"):
        yield [r["runtime"], r["preparing"], r["ms"], f"{r['cosine']:.3f}"]


@table
def int8_accuracy() -> Lines:
    yield ["Data", "Images", "Features", "Accuracy", "Change"]
    for name, title in {"photos": "Photos", "cifar10": "CIFAR-10", "cifar100": "CIFAR-100"}.items():
        for place, r in enumerate(rows(f"accuracy_{name}")):
            change = f"{r['change']:+.2f} ± {r['half_width']:.2f}" if place else None
            features = f"{r['precision']}, {r['size']} px"
            yield [title, r["images"], features, f"{r['accuracy']:.2f}", change]


@table
def framing() -> Lines:
    yield ["Image", "Squeezed", "Central square", "Padded"]
    for r in rows("framing_photos"):
        yield [r["scene"], *(f"{r[way]:.1f}" for way in ("squeezed", "cropped", "padded"))]


@table
def keep_auto() -> Lines:
    yield ["Data", "Samples", "Tolerance", "Runs within it", "Median share kept", "Worst loss"]
    for r in rows("keep_auto", method="cover"):
        held, kept = f"{r['held']} of {r['runs']}", f"{r['median_kept']:.0%}"
        yield [r["data"], r["size"], f"{r['tolerance']:g}", held, kept, r["worst_loss"]]


@table
def merit() -> Lines:
    columns = "all", "10% by `cover`", "Over Random"
    yield ["Features", *(f"{data}: {c}" for data in ("Photos", "CIFAR-10") for c in columns)]
    for first in rows("merit_photos", fraction=1.0):
        model = {"model": first["model"], "size": first["size"]}
        cells = [f"`{first['model']}`, {first['size']} px, {first['precision']}"]
        for name in ("merit_photos", "merit_cifar10"):
            (whole,), (r,) = (rows(name, fraction=share, **model) for share in (1.0, 0.1))
            gain = f"{r['cover'] - r['random']:+.1f} ± {r['half_width']:.1f}"
            cells += [f"{whole['cover']:.1f}", f"{r['cover']:.1f}", gain]
        yield [*cells]


@table
def report() -> Lines:
    yield [machine("report"), "Files on disk", "No files to link to"]
    titles = {
        "megabytes": "Size of the page, MB",
        "first": "Making it the first time, CPU s",
        "again": "Making it again, CPU s",
        "open": "Opening it, s",
        "findings": "Showing the findings, s",
        "classes": "Showing the classes, s",
        "enlarge": "Opening an image, s",
        "decide_one": "Deciding one finding, s",
        "decide_all": "Deciding 7,000 at once, s",
    }
    for key, title in titles.items():
        yield [title, *(r[key] for r in rows("report"))]


@table
def labelling() -> Lines:
    text = (ROOT / "results/published/tables" / _LABELLING_TABLE).read_text(encoding="utf-8")
    header, _, *body = (line for line in text.splitlines() if line.startswith("|"))
    for line in (header, *body):
        yield [cell.strip() for cell in line.split("|")[1:-1]]


@table
def labelling_speed() -> Lines:
    yield ["Method", "Samples", "Seconds", "CPU seconds", "Peak memory, GB", "Machine"]
    for name in ("labelling", "labelling_large"):
        for r in rows(name):
            cells = r["samples"], r["seconds"], r["cpu_seconds"], r["peak_gb"]
            yield [r["method"], *cells, machine(name)]


@table
def awkward_pools() -> Lines:
    found = [r for r in rows("awkward_pools") if "method" in r]
    methods = list(dict.fromkeys(r["method"] for r in found))
    yield ["Pool", *(f"`{method}`" for method in methods)]
    for case in dict.fromkeys(r["case"] for r in found):
        yield [case, *(f"{r['alone']:.1f} / {r['spread']:.1f}" for r in found if r["case"] == case)]


def updated(page: str) -> str:
    def markdown(found: re.Match[str]) -> str:
        header, *body = ([*map(number, line)] for line in _TABLES[found[1]]())
        lines = (f"| {' | '.join(line)} |\n" for line in (header, ["---"] * len(header), *body))
        return f"<!-- table: {found[1]} -->\n{''.join(lines)}"

    return re.sub(r"<!-- table: (\w+) -->\n(?:\|.*\n)*", markdown, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(updated(path.read_text(encoding="utf-8")), encoding="utf-8")
