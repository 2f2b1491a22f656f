"""What the user typed, chose or corrected is used, and a refusal says where it belongs."""

import re

import pytest
from playwright.sync_api import expect

from gabp.messages.message import Message
from gabp.web.page_words import LABELS, page_translator
from support.browser import as_file, press, unfold, upload
from support.catalogue import read_catalogue
from support.service_cases import as_csv, curve_csv


def test_a_search_matches_names_in_any_case_and_a_deletion_says_what_it_did(page, site, job):
    for name in ("Pump 7", "Pump 17", "Pump 70", "Öltank (a+b)"):
        site.post("/v1/datasets", json={"name": name, "rows": [{"a": 1, "b": 2}]})
    page.goto("/datasets")
    for words, found in (("pump 7", ["Pump 7"]), ("öltank (A+", ["Öltank (a+b)"]), ("dataset-", [])):
        page.get_by_label("Search").fill(words)
        page.keyboard.press("Enter")
        expect(page.locator("tbody th")).to_have_text(found)

    in_use = site.get(f"/v1/datasets/{job['dataset_id']}")["name"]
    site.call("PATCH", f"/v1/datasets/{job['dataset_id']}", json={"name": "Pump in use"})
    site.call("PUT", "/v1/deployments/pumping", json={"model_id": job["model_id"]})
    page.set_viewport_size({"width": 1280, "height": 300})
    page.goto("/datasets?search=pump&sort=name")
    questions = []
    page.on("dialog", lambda dialog: questions.append(dialog.message))
    page.get_by_label("Choose all").check()
    press(page, "Delete the chosen")
    outcome = page.locator(".outcome")
    expect(outcome).to_be_in_viewport()
    site.call("DELETE", "/v1/deployments/pumping")
    site.call("PATCH", f"/v1/datasets/{job['dataset_id']}", json={"name": in_use})
    assert questions == ["Delete these (4) for good? \nPump 17, Pump 7, Pump 70, Pump in use"]
    expect(outcome).to_contain_text("Deleted (3): Pump 17, Pump 7, Pump 70")
    expect(outcome.locator("li")).to_have_text(re.compile("^Pump in use: .*pumping"))


def test_a_corrected_type_is_used_after_going_back(page, site):
    upload(page, as_csv({"code": [row % 3 for row in range(20)], "y": [row / 2 for row in range(20)]}))
    page.get_by_label("Type of code").select_option("text")
    press(page, "Jobs", "link")
    page.wait_for_url("**/jobs")
    page.go_back()
    expect(page.get_by_label("Type of code")).to_have_value("text")
    press(page, "Train a model", "link")
    page.wait_for_url("**/train")
    assert site.get(f"/v1/datasets/{page.url.split('/')[-2]}")["columns"][0]["type"] == "text"


def test_a_target_that_is_unticked_does_not_become_an_input(page, site):
    targets = as_csv({"u": [row * 7 % 11 for row in range(20)], "v": [row * 3 % 13 for row in range(20)]})
    files = {"file": ("inputs.csv", curve_csv(20)), "targets": ("targets.csv", targets)}
    page.goto(f"/datasets/{site.post('/v1/datasets', files=files)['id']}/train")
    page.uncheck("#target-4")
    expect(page.locator("#inputs-4")).not_to_be_checked()
    expect(page.locator("#plan")).to_contain_text(re.compile(r"Target\s*u\s*Inputs\s*3"))


def test_settings_outlast_another_method_and_another_task(page, job):
    page.goto(f"/datasets/{job['dataset_id']}/train")
    page.check("[name=method][value=ga-bp]")
    expect(page.locator("#call")).to_contain_text("ga-bp")  # Until then, the population is that of auto.
    unfold(page)
    page.get_by_label("Population", exact=True).fill("14")
    page.get_by_label("Selection", exact=True).select_option("tournament")
    page.fill("[name='overrides.weight_search.selection.size']", "5")
    page.select_option("#task", "forecast")
    page.fill("#horizon", "3")
    page.select_option("#task", "regression")
    page.check("[name=method][value=bp]")
    expect(page.locator("#call")).not_to_contain_text(re.compile("weight_search|horizon"))
    page.check("[name=method][value=ga-bp]")
    page.select_option("#task", "forecast")
    for typed in ('"population": 14', '"kind": "tournament", "size": 5', '"horizon": 3'):
        expect(page.locator("#call")).to_contain_text(typed)


def test_the_banner_goes_and_a_file_is_sent_when_the_server_is_back(page):
    page.goto("/")
    page.context.set_offline(True)
    page.set_input_files("#file", as_file(curve_csv(20), "meanwhile.csv"))
    expect(page.locator("#offline")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("h1")).to_have_text("meanwhile.csv")

    press(page, "Train a model", "link")
    page.wait_for_url("**/train")
    page.context.set_offline(True)
    page.check("[name=method][value=aga-bp]")
    press(page, "Start training")
    expect(page.locator(".refusal")).to_contain_text("did not answer")
    page.context.set_offline(False)
    expect(page.locator("#offline")).to_be_hidden()
    expect(page.locator("#plan")).to_contain_text("AGA-BP")
    page.complaints[:] = [text for text in page.complaints if "ERR_INTERNET_DISCONNECTED" not in text]


def test_a_refusal_names_its_field_and_marks_no_other(page, job):
    train = f"/datasets/{job['dataset_id']}/train"
    evolving = f"{train}?like={job['id']}"
    suggest = f"/datasets/{job['dataset_id']}/suggest"
    model = f"/models/{job['model_id']}"
    for address, label, typed, button, reason in (
        (train, "Last rows", "0", "Start training", "at least 1"),
        (train, "Row numbers", "201", "Start training", "from 1 to 200"),
        (train, "Name", "x" * 300, "Start training", "at most 200"),
        (evolving, "Crossover · Weight", "2", "Start training", "at most 1"),
        (evolving, "Elites", "99", "Start training", "fewer than the population"),
        (suggest, "a · Highest", "high", "Suggest", "a number"),
        (model, "b · In steps of", "-1", "Optimise", "greater than 0"),
        (model, "b · Fixed at", "50", "Optimise", "“Extrapolate”"),
        (suggest, "y · Highest", "3", "Suggest", "write a constraint"),
    ):
        page.goto(address)
        page.locator("details").evaluate_all("parts => parts.forEach(part => (part.open = true))")
        field = page.get_by_label(label, exact=True)
        field.fill(typed)
        press(page, button)
        expect(page.locator(".refusal")).to_have_text(re.compile(f"{label}: .*{reason}"))
        expect(field).to_have_accessible_description(re.compile(reason))
        expect(page.locator("[aria-invalid]")).to_have_count(1)


def test_a_reading_option_of_one_form_is_marked_in_that_form(page, job):
    page.goto(f"/models/{job['model_id']}")
    page.set_input_files("#file", as_file(curve_csv(5)))
    page.click("#batch-reading summary")
    page.fill("#batch-first_row", "0")
    press(page, "Predict and download")
    expect(page.locator(".refusal")).to_have_text("First row: It must be at least 1.")
    expect(page.locator("[aria-invalid]")).to_have_id("batch-first_row")
    page.fill("#batch-first_row", "")
    with page.expect_download():
        press(page, "Predict and download")
    expect(page.locator("[aria-invalid], .fault")).to_have_count(0)


def test_a_note_numbers_rows_as_the_sheet_does_and_names_options_as_the_page_does(page):
    lines = curve_csv(60).decode().splitlines()
    lines[10] = "512" + lines[10][lines[10].index(",") :]
    upload(page, "\n".join(["Bench test", "", *lines]).encode())
    expect(page.locator(".notes")).to_contain_text("“Header row”")
    press(page, "Train a model", "link")
    expect(page.locator("#plan")).to_contain_text("its other values in row 13.")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_no_message_on_a_page_names_a_field_as_the_api_spells_it(language):
    say = page_translator(language)
    spelt = "|".join(re.escape(name) for name in LABELS if not name.isalpha())
    raw = re.compile(rf"(?<![{{\w])({spelt})\b|`future`|options?: [a-z]|选项[:：] ?[a-z]|--single")
    assert [say(entry.id) for entry in read_catalogue() if raw.search(say(entry.id))] == []
    assert "'header_row'" in say(
        Message("Several columns could be the time: {names}. Set time_column.", names="'header_row'")
    )
