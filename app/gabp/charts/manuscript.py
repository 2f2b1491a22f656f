"""The report as a Word file: a methods paragraph, three-line tables, figures in a journal's style, and
references.
"""

import io
from collections.abc import Mapping
from typing import Any

from docx import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from gabp.charts.catalogue import figures_of
from gabp.charts.comparison import arm_name
from gabp.charts.drawing import printable
from gabp.charts.methods_text import MethodsText
from gabp.charts.render import render
from gabp.charts.results import ComparisonOutcome, Results
from gabp.learning.evaluation.findings import findings
from gabp.messages import numbers
from gabp.messages.language import Language, Words, words
from gabp.messages.message import sentences
from gabp.messages.terms import BASELINES, METRICS

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
NUMBER_METRICS, CLASS_METRICS = ("rmse", "mae", "mape", "r2"), ("accuracy", "balanced_accuracy", "macro_f1")
FIGURE_WIDTH, MOST_TARGETS = Mm(85), 4
Lines = list[list[str]]


def _metric_table(
    rows: Mapping[str, tuple[Mapping[str, Any], Mapping[str, float]]], classes: bool, say: Words
) -> Lines:
    names = CLASS_METRICS if classes else NUMBER_METRICS

    def cell(name: str, means: Mapping[str, Any], spreads: Mapping[str, float]) -> str:
        spread = numbers.metric(float(f"{spreads[name]:.2g}"), name) if name in spreads else None
        return " ± ".join(filter(None, (numbers.metric(means.get(name), name), spread)))

    return [
        [say("Method"), *(say(METRICS[name]) for name in names)],
        *([label, *(cell(name, *own) for name in names)] for label, own in rows.items()),
    ]


def _tables(results: Results, say: Words) -> dict[str, Lines]:
    tables, classes = {}, results.spec.task == "classification"
    if isinstance(results, ComparisonOutcome):
        found, job = results.results, results.best
        names = {arm.label: arm_name(arm, say) for arm in found.arms}
        rows = {names[arm.label]: (arm.metrics, arm.spreads) for arm in found.arms}
        tables[
            say("Test errors, as mean ± standard deviation over {count} repeats", count=results.spec.repeats)
        ] = _metric_table(rows, classes, say)
        pairs = [
            [
                names[pair.other if pair.arm == found.verdict.best else pair.arm],
                numbers.number(abs(pair.difference or 0), 3),
                numbers.p_value(pair.p_adjusted),
            ]
            for pair in found.pairs
            if found.verdict.best in (pair.arm, pair.other) and pair.p_adjusted is not None
        ]
        if found.verdict.best and pairs:
            tables[say("The lead of {name}", name=names[found.verdict.best])] = [
                [say("Against"), say(METRICS[found.metric]), say("Adjusted p")],
                *pairs,
            ]
    else:
        job, report = results, results.report
        own = {
            say("This model, test rows"): report.metrics.test,
            **{say(BASELINES[name]): one for name, one in report.baselines.items()},
        }
        own[say("This model, training rows")] = report.metrics.train
        tables[say("Errors")] = _metric_table(
            {name: (dict(one), {}) for name, one in own.items() if one}, classes, say
        )
    if job and job.report.hidden_sizes:
        sizes = [
            [
                f"{one.units}{' *' * one.chosen}",
                f"{numbers.number(one.error)} ± {numbers.number(one.spread, 2)}",
            ]
            for one in job.report.hidden_sizes
        ]
        tables[say("Choosing the hidden size")] = [[say("Hidden units"), say("Validation error")], *sizes]
    return tables


def _add_table(document: Any, lines: Lines) -> None:
    table = document.add_table(len(lines), len(lines[0]))
    for number, (row, line) in enumerate(zip(table.rows, lines, strict=True)):
        rules = (
            {"top": 12, "bottom": 6} if number == 0 else {"bottom": 12} if number == len(lines) - 1 else {}
        )
        for column, (cell, text) in enumerate(zip(row.cells, line, strict=True)):
            paragraph, borders = cell.paragraphs[0], OxmlElement("w:tcBorders")
            paragraph.add_run(printable(text)).font.size = Pt(9)
            paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER if column else WD_ALIGN_PARAGRAPH.LEFT
            paragraph.paragraph_format.space_before = paragraph.paragraph_format.space_after = Pt(1.5)
            paragraph.paragraph_format.keep_with_next = number < len(lines) - 1
            borders.extend(
                OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): str(size)})
                for side, size in rules.items()
            )
            cell._tc.get_or_add_tcPr().append(borders)
    document.add_paragraph()


def report_docx(results: Results, language: Language = "en") -> bytes:
    say, document, file = words(language), Document(), io.BytesIO()
    page = document.sections[0]
    page.page_width, page.page_height, page.left_margin, page.right_margin = Mm(210), Mm(297), Mm(22), Mm(22)
    for name, size in (("Normal", 10.5), ("Caption", 9), ("Heading 1", 15), ("Heading 2", 12)):
        style = document.styles[name]
        style.font.size, style.font.color.rgb, fonts = (
            Pt(size),
            RGBColor(0, 0, 0),
            style.element.get_or_add_rPr().get_or_add_rFonts(),
        )
        fonts.attrib.clear()
        fonts.attrib.update(
            {qn("w:ascii"): "Times New Roman", qn("w:hAnsi"): "Times New Roman", qn("w:eastAsia"): "SimSun"}
        )
    document.core_properties.author = document.core_properties.comments = ""

    def add(text: str, style: str = "Normal") -> Any:
        paragraph = document.add_paragraph(printable(text), style)
        if style == "Caption":
            paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        return paragraph

    methods = MethodsText(results)
    add(say("A model of {name}", name=", ".join(results.spec.target)), "Heading 1")
    add(say("Methods"), "Heading 2")
    add(say(methods.paragraph()))
    add(say("Results"), "Heading 2")
    if isinstance(results, ComparisonOutcome):
        add(say(sentences(results.results.verdict.text, *(one.text for one in results.results.ga_verdicts))))
    else:
        found = findings(results.spec, results.report)
        add(say(sentences(found.headline, *found.sentences)))
    for number, (title, lines) in enumerate(_tables(results, say).items(), 1):
        add(
            say("Table {number}. {title}", number=number, title=title), "Caption"
        ).paragraph_format.keep_with_next = True
        _add_table(document, lines)
    figures = [
        one
        for one in figures_of(results, language, "journal")
        if one.target in (None, *results.spec.target[:MOST_TARGETS])
    ]
    for number, (figure, picture) in enumerate(
        zip(figures, render(figures, ["png"]).values(), strict=True), 1
    ):
        holder = add("", "Caption")
        holder.add_run().add_picture(io.BytesIO(picture), FIGURE_WIDTH)
        holder.paragraph_format.keep_with_next = True
        add(
            say(
                "Figure {number}. {title}. {caption}",
                number=number,
                title=figure.title,
                caption=figure.caption,
            ),
            "Caption",
        )
    add(say("References"), "Heading 2")
    for number, reference in enumerate(methods.references, 1):
        add(f"[{number}] {reference}")
    document.save(file)
    return file.getvalue()
