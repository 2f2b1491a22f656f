"""The main journey in Debian's Firefox, which Playwright drives over WebDriver BiDi."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.browser import drawn_figures, press
from support.service_cases import curve_csv

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.mark.skipif(FIREFOX is None, reason="firefox is not installed")
def test_from_upload_to_a_deployed_prediction(site, tmp_path):
    (file := tmp_path / "曲线.csv").write_bytes(curve_csv())
    with sync_playwright() as playwright:
        firefox = playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX)
        # It cannot be told to emulate these.
        as_they_are = dict.fromkeys(("color_scheme", "reduced_motion", "forced_colors", "contrast"), "null")
        page, faults = firefox.new_page(**as_they_are), []
        page.on("pageerror", faults.append)
        page.goto(site.url)
        page.set_input_files("#file", file)
        press(page, "Train a model", "link")
        page.check("[name=method][value=bp]")
        expect(page.locator("#plan dd", has_text="bp")).to_be_visible()
        page.reload()
        expect(page.locator("#plan dd", has_text="bp")).to_be_visible()
        press(page, "Start training")
        expect(page.locator(".headline")).to_be_visible()
        assert "scatter" in drawn_figures(page)
        press(page, "Use this model", "link")
        page.get_by_label("Deployment name").fill("in-firefox")
        press(page, "Deploy")
        expect(page.locator("#health")).to_be_visible()
        press(page, "Predict")
        expect(page.locator("#predict-answer dd").first).to_contain_text("1.1")
    assert faults == []
