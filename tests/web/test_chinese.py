"""Whatever a page, a figure or a report says has its Chinese. A failure prints the lines to add."""

import re
from string import Formatter

import pytest
from starlette.datastructures import FormData

from gabp.charts import terms
from gabp.charts.language import words
from gabp.model.exports import EXPORTS
from gabp.spec.comparison import ComparisonRequest
from gabp.spec.job import Question
from gabp.spec.methods import METHODS
from gabp.tables.options import ReadOptions
from gabp.tables.read import read_table
from gabp.web import wording
from gabp.web.fields import fields_of
from gabp.web.forms import Form
from gabp.web.training import method_fields
from support.phrases import SOURCE, left_in_english, lines_to_add, messages_in, named_in, said_in
from support.table_forms import FORMS, simulated_sample

REPORT, PAGES = words("zh"), words("zh", "gabp.web")
# Where the notes and refusals that reach a page are worded.
SPEAKERS = (
    "errors.py",
    "tables/*.py",
    "core/**/*.py",
    "spec/*.py",
    "learning/**/*.py",
    "model/*.py",
    *(f"store/{name}.py" for name in ("comparisons", "datasets", "deployments", "jobs", "leases", "models")),
    "api/services/jobs.py",
)
# Pages show a pair of methods as a row of a table, and the last two sentence by sentence.
NEVER_SHOWN = {
    "{} and {} share too few finished runs or test rows for a test.",
    "{}: the {} of {} is {}, adjusted {}.",
    '{} "No real difference" means that none was shown, not that there is none.',
    "Unknown {} {}.{} Valid: {}.",
}


def require(missing, file):
    if missing:
        pytest.fail(lines_to_add(missing, file), pytrace=False)


def test_figures_and_reports():
    require((said_in("charts") | named_in(terms)) - REPORT.catalogue.keys(), "charts/zh/results.toml")


def test_pages():
    phrases = said_in("web") | named_in(wording) | set(EXPORTS.values())
    require(phrases - PAGES.catalogue.keys(), "web/zh/pages.toml")


def every_field(method):
    """With each kind of each operator chosen in turn."""
    waiting, seen = [{}], set()
    while waiting:
        chosen = waiting.pop()
        for field in method_fields(method, Form(FormData(chosen))):
            yield field
            for kind in field.choices if field.type == "kind" else ():
                if (field.name, kind) not in seen:
                    seen.add((field.name, kind))
                    waiting.append({**chosen, field.name: kind})


def test_settings():
    empty = Form(FormData())
    fields = [
        *fields_of(ReadOptions, empty),
        *fields_of(Question, empty, "task", "split", "seed", "window", "horizon", "intervals"),
        *fields_of(ComparisonRequest, empty, "repeats", "controls", "seed", "level"),
        *(field for method in METHODS for field in every_field(method)),
    ]
    phrases = {field.help for field in fields if field.help} | {one.summary for one in METHODS.values()}
    phrases |= {wording.setting_name(step) for field in fields for step in field.path if step != "overrides"}
    require(phrases - PAGES.catalogue.keys(), "web/zh/settings.toml")


def has_variants(sentence):
    """Where the code puts words into a blank, the catalogue has a line for each wording."""
    pattern = ".*".join(map(re.escape, sentence.split("{}")))
    return "{}" in sentence and any(re.fullmatch(rf"(.*\. )?{pattern}( .*)?", key) for key in PAGES.catalogue)


def test_notes_and_refusals():
    messages = [one for pattern in SPEAKERS for file in SOURCE.glob(pattern) for one in messages_in(file)]
    missing = [one for message in messages for one in left_in_english(message, PAGES)]
    missing = [one for one in missing if one not in NEVER_SHOWN and not has_variants(one)]
    require(missing, "charts/zh/notes.toml for a note, or web/zh/refusals.toml for a refusal")


def test_notes_of_the_reader_on_every_form_of_file():
    forms = [make(simulated_sample()) for make in FORMS.values()]
    tables = [read_table(form.data, form.filename, ReadOptions(**form.options)) for form in forms]
    notes = {note for table in tables for note in table.notes}
    assert len(notes) > 20
    require([one for note in notes for one in left_in_english(note, REPORT)], "charts/zh/notes.toml")


def blanks(text):
    return [name for _, name, _, _ in Formatter().parse(text) if name is not None]


def test_translations_are_filled_and_use_only_the_blanks_that_the_english_has():
    for english, chinese in PAGES.catalogue.items():
        offered = {name or str(position) for position, name in enumerate(blanks(english))}
        assert chinese, english
        assert set(blanks(chinese)) <= offered, english


def test_a_users_words_within_a_message_are_not_translated():
    assert REPORT.message("Column 'row 3. The file is empty. {0}' has no values.") == (
        "列 'row 3. The file is empty. {0}' 没有任何值。"
    )


def test_an_unknown_sentence_stays_in_english():
    assert REPORT.message("Column 'a' has no values. So be it.") == "列 'a' 没有任何值。So be it."
