"""The table for a paper, and the files that LaTeX reads."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from made_records import record
from samples import composed
from scipy import stats

from coreness.experiments.published import PUBLISHED
from coreness.experiments.records import Records
from coreness.reporting import plots
from coreness.reporting.against_random import summaries
from coreness.reporting.by_fraction import by_fraction
from coreness.selectors import SELECTORS
from coreness.studies.report import build_report

RANDOM = [50.0, 60.0, 70.0]


@pytest.fixture
def run(hydra, results):
    job = composed([])

    def write(name, fraction, accuracies, first_seed=0, control=False, **options):
        own = replace(job, selector=SELECTORS[name](**options), fraction=fraction, control=control)
        for seed, accuracy in enumerate(accuracies, first_seed):
            record(results, replace(own, seed=seed), accuracy)

    return write


def table_of(results, **names):
    (summary,) = summaries(records := Records(results))
    return by_fraction(summary, records, names)


def test_the_test_pairs_runs_by_seed_and_the_best_is_bold(run, results):
    ahead, behind, unclear = [51.0, 61.2, 71.1], [48.0, 58.1, 68.3], [75.0, 58.0]
    for name, scores in (("random", RANDOM), ("kcenter", ahead), ("el2n", behind)):
        run(name, 0.1, scores)
    run("random", 0.3, RANDOM)
    run("kcenter", 0.3, [*unclear, 65.0], first_seed=1)
    run("el2n", 0.3, [99.0, None, None])
    run("full", None, [90.0, 90.1, 90.2])
    table = table_of(results)
    assert [table.header, *table.rows] == [
        ["Method", "10%", "30%", "100%"],
        ["Random", "60.00 ± 24.84", "60.00 ± 24.84", "-"],
        ["EL2N", "58.13 ± 25.21↓", "99.00 (2 of 3 diverged)", "-"],
        ["k-Center", "61.10 ± 24.97↑", "66.00 ± 21.22", "-"],
        ["Full data", "-", "-", "90.10 ± 0.25"],
    ]
    assert table.bold == {(2, 1), (2, 2)}
    assert "| **66.00 ± 21.22**" in table.markdown()
    tested = [row for row in table.values if "p" in row]
    pairs = (behind, RANDOM), (ahead, RANDOM), (unclear, RANDOM[1:])
    p = np.array([stats.ttest_rel(*pair).pvalue for pair in pairs])
    assert [row["p"] for row in tested] == pytest.approx(p)
    assert [row["p_holm"] for row in tested] == pytest.approx([3 * p[0], 3 * p[0], p[2]])


def test_a_given_name_joins_the_settings_of_a_method_unless_they_share_a_fraction(run, results):
    run("ccs", 0.1, [60.0], beta=0.5)
    run("ccs", 0.3, [70.0], beta=0.1)
    assert [row[0] for row in table_of(results).rows] == ["CCS (beta=0.1)", "CCS (beta=0.5)"]
    assert table_of(results, ccs="Rival").rows == [["Rival", "60.00", "70.00"]]
    run("ccs", 0.3, [71.0], beta=0.5)
    assert table_of(results, ccs="Rival").rows == [
        ["Rival (beta=0.1)", "-", "70.00"],
        ["Rival (beta=0.5)", "60.00", "71.00"],
    ]
    with pytest.raises(ValueError, match="no run has the method css"):
        build_report(results, {}, names={"css": "Rival"})


def test_a_method_with_its_own_size_is_tested_against_its_control(run, results):
    run("rhc", None, [51.0, 61.2, 71.1])
    run("rhc", None, RANDOM, control=True)
    table = table_of(results)
    assert table.header == ["Method", "20%"]
    assert table.rows == [["RHC", "61.10 ± 24.97↑"], ["RHC, random control", "60.00 ± 24.84"]]


def test_a_pdf_has_no_title_and_no_type_3_font(tmp_path):
    def saved(title):
        figure, _ = plots.panels(1, (2, 1))
        figure.suptitle(title)
        content = plots.save(figure, tmp_path / "figure.pdf").read_bytes()
        assert figure.texts[0].get_visible()
        return content.replace(title.encode(), b"")

    assert saved("XYZ") == saved("QRS")
    assert b"/Type3" not in saved("XYZ")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_the_tables_within_the_line(run, results, tmp_path):
    for fraction in np.arange(1, 9) / 10:
        run("random", float(fraction), RANDOM)
        run("cover", float(fraction), [51.0, 61.2, 71.1])
    table = table_of(results, cover=r"*[Ours] 5%_&#$ {\x}~^ <a|b>")
    published = [path.read_text() for path in PUBLISHED.glob("tables/*.tex")]
    body = "\\clearpage\n".join([table.latex(), *published])
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{body}"
        r"\end{document}"
    )
    program = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(program, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "in paragraph at lines" not in "".join(
        line for line in done.stdout.splitlines() if "Overfull" in line
    )
    assert r"\newlabel{tab:fashion_mini_quick_by_fraction}" in (tmp_path / "paper.aux").read_text()
