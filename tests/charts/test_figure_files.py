"""Figures as SVG, PDF and PNG, and the report."""

import base64
import html
import io
import json
import re
import struct
import subprocess
import sys
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from gabp.charts import theme
from gabp.charts.render import render
from gabp.charts.report import report_html
from gabp.charts.results import ComparisonOutcome
from gabp.learning.comparison.planning import plan_comparison
from gabp.learning.comparison.running import compare
from gabp.learning.fit import fit
from gabp.learning.plan import plan
from gabp.spec.comparison import ComparisonRequest
from gabp.spec.job import JobRequest
from gabp.tables.read import read_table
from gabp.tables.records import table_from_columns
from support.awkward_text import CLASSES, FILENAME, INPUTS, TARGET, awkward_csv, awkward_question
from support.figure_cases import figures_by_name, results_of
from support.learning import curve
from support.optional import require_programs
from support.service_cases import QUICK


def awkward(task, **request):
    return results_of(read_table(awkward_csv(task)), FILENAME, **awkward_question(task), **request)


def texts_in(svg):
    elements = list(ElementTree.fromstring(svg).iter())
    assert not [element for element in elements if element.tag.endswith("script")]
    return [element.text for element in elements if element.tag.endswith("text") and element.text]


def shows(texts, name, before=""):
    """Tell whether a text shows the name, which is cut short with an ellipsis if it is long."""
    return any(
        text.startswith(before + name[:15]) and (before + name).startswith(text.rstrip("…")) for text in texts
    )


@pytest.fixture(scope="module")
def report():
    job = awkward("regression", method="aga-bp")
    return job, report_html(job)


def pictures_in(page):
    found = re.findall(r'<img src="data:image/svg\+xml;base64,([^"]+)" alt="([^"]+)"', page)
    return {title: texts_in(base64.b64decode(svg)) for svg, title in found}


def test_names_stay_text_in_the_report_and_its_figures(report):
    _, page = report
    assert not re.search(r"<(script|b|link)\b|<img src=x|(src|href)=\"(?!data:)|url\(", page)
    assert all(name in html.unescape(page) for name in (FILENAME, TARGET, *INPUTS, *CLASSES))
    pictures = pictures_in(page)
    assert len(pictures) == 8
    assert shows(pictures["Predicted against actual"], TARGET, "Actual ")
    assert shows(pictures["Predicted and actual by sample"], TARGET)
    assert shows(pictures["Relative error by sample"], f"{TARGET} (%)", "Relative error of ")
    assert shows(pictures["Residuals"], TARGET, "Residual of ")
    assert all(shows(pictures["Input importance"], name) for name in INPUTS)


def test_names_stay_text_in_a_confusion_matrix_and_a_forecast():
    figures = [
        figures_by_name(awkward("classification"))["confusion"],
        figures_by_name(awkward("forecast"))["forecast"],
    ]
    confusion, forecast = map(texts_in, render(figures, ["svg"]).values())
    assert all(shows(confusion, label) for label in CLASSES)
    assert shows(forecast, TARGET)
    assert shows(forecast, INPUTS[0])


def request_in(page):
    return json.loads(html.unescape(re.search(r'<pre id="request">(.*?)</pre>', page, re.DOTALL)[1]))


def test_the_reports_request_repeats_the_job(report):
    job, page = report
    table = read_table(awkward_csv("regression"))
    again = fit(table, plan(table, JobRequest(**request_in(page))).spec, threads=1)
    assert again.report.metrics == job.report.metrics


def test_the_report_of_a_comparison_repeats_it_and_keeps_a_label_as_text():
    table = table_from_columns(curve())
    label = "<b>a.b['c']$"
    methods = ["aga-bp", {"method": "ga-bp", "label": label}]
    request = ComparisonRequest(target="y", methods=methods, repeats=2, overrides=QUICK["overrides"])
    spec = plan_comparison(table, request).spec
    results = compare(table, spec.request, threads=1)
    page = report_html(ComparisonOutcome(spec, results), "zh")
    assert "<b>" not in page
    assert all(label in texts for texts in pictures_in(page).values())
    assert list(pictures_in(page)) == [
        "各方法的测试误差",
        "收敛曲线",
        "各方法的预测值",
        "各样本的误差",
        "泰勒图",
    ]
    again = compare(table, ComparisonRequest(**request_in(page)), threads=1)
    assert [arm.values for arm in again.arms] == [arm.values for arm in results.arms]


@pytest.fixture(scope="module")
def chinese():
    """One figure under two names of the same length. A missing glyph would draw both as the same boxes."""
    columns = curve()
    figures = []
    values = columns.pop("y")
    for name in ("温度", "压力"):
        job = results_of(table_from_columns(columns | {name: values}), target=name)
        figures.append(replace(figures_by_name(job)["scatter"], name=name))
    return render(figures, ["png", "pdf"])


def test_chinese_draws_in_a_png_of_300_dpi(chinese):
    png = chinese["温度.png"]
    assert png != chinese["压力.png"]
    [dots_per_metre] = struct.unpack_from(">I", png, png.index(b"pHYs") + 4)
    assert round(dots_per_metre * 0.0254) == 300


def test_chinese_is_text_in_a_pdf_with_its_font(chinese):
    require_programs("pdftotext", "pdftoppm")

    def read(*command):
        return subprocess.run(command, input=chinese["温度.pdf"], capture_output=True, check=True).stdout

    assert "Actual温度" in "".join(read("pdftotext", "-", "-").decode().split())
    assert read("pdftoppm", "-r", "50", "-") != subprocess.check_output(
        ["pdftoppm", "-r", "50", "-"], input=chinese["压力.pdf"]
    )


def test_a_perfect_fit_of_huge_or_tiny_numbers_still_draws():
    figures = []
    for scale in (1e-12, 1e15):
        x = np.linspace(1, 2, 12)
        figures += figures_by_name(results_of(table_from_columns({"x": x, "y": x * scale}))).values()
    figures = [replace(figure, name=str(position)) for position, figure in enumerate(figures)]
    for svg in render(figures, ["svg"]).values():
        assert b"NaN" not in svg
        assert len(texts_in(svg)) > 4


def test_chinese_draws_on_a_machine_without_fonts(tmp_path):
    """The fonts are hidden from one process, in a mount namespace of its own."""
    require_programs("unshare", "pdffonts")
    hide_fonts = 'mount -t tmpfs none /usr/share/fonts && exec "$@"'
    without_fonts = ["unshare", "-Urm", "sh", "-c", hide_fonts, "sh"]
    if subprocess.run([*without_fonts, "true"], capture_output=True).returncode:
        pytest.skip("unshare cannot hide the fonts here")
    chart = {"data": {"values": [{}]}, "mark": {"type": "text", "text": "温度"}}
    request = {"charts": {"0": theme.for_screen(chart), "1": theme.for_journal(chart)}, "formats": ["pdf"]}
    converter = [*without_fonts, sys.executable, "-m", "gabp.charts.converter"]
    archive = subprocess.check_output(converter, input=json.dumps(request).encode())
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path)
    assert b"NotoSansSC" in subprocess.check_output(["pdffonts", tmp_path / "0.pdf"])
    assert b"NotoSerifSC" in subprocess.check_output(["pdffonts", tmp_path / "1.pdf"])
