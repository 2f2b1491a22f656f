"""The scripts behind the papers' figures still run, at a small size."""

import runpy
import sys
from pathlib import Path

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def output_of(script, monkeypatch, capsys, *arguments):
    monkeypatch.syspath_prepend(BENCHMARKS)
    monkeypatch.setattr(sys, "argv", [script, *arguments])
    runpy.run_path(str(BENCHMARKS / script), run_name="__main__")
    return capsys.readouterr().out


def test_textbook_trainings_one_at_a_time_reach_the_gearbox_searchs_errors(monkeypatch, capsys):
    """The script itself compares the errors."""
    assert "3 of the 3 test rows" in output_of("gearbox.py", monkeypatch, capsys, "--every", "200")


def test_a_papers_study_prints_its_tables(monkeypatch, capsys):
    output = output_of(
        "papers.py", monkeypatch, capsys, "--only", "fuel-gd", "--seeds", "2", "--threads", "1"
    )
    assert output.count("\n| iaga-bp |") == output.count("\n| aga-bp |") == 2
    assert "\n| bp ~ " in output and "\n| linear |" in output
