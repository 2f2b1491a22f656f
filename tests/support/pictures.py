"""Takes the manual's pictures, in both languages, by following each guide on the pages."""

import tempfile

from PIL import Image
from playwright.sync_api import expect

from gabp.examples import EXAMPLES
from gabp.examples.gearbox_records import record
from gabp.messages.language import translator_for
from gabp.messages.message import Message
from support.browser import as_file, chromium, press, visit
from support.manual import ROOT
from support.server import Server
from support.service_cases import as_csv

LOCALES = {"en": "en-GB", "zh": "zh-CN"}
TALLEST = 1200  # pixels, which leaves out the long table under a forecast
COLOURS = 128  # enough for text and charts, in a third of the bytes


def trained(server, name, **request):
    example = EXAMPLES[name]
    dataset = server.post("/v1/datasets", files={"file": (example.filename, example.data())})["id"]
    return server.train(dataset, **{"seed": 1} | request)


def tank(page, job, say):
    page.goto(f"/jobs/{job['id']}?purpose=tank")
    expect(page.locator("#chart-scatter svg")).to_be_visible()
    return page


def rain(page, job, say):
    page.goto(f"/models/{job['model_id']}")
    page.fill("[name=above]", "200")
    press(page, say("Run forecast"))
    expect(page.locator(".chart svg").first).to_be_visible()
    return page.locator(".card:has([name=above])")


def gearbox(page, job, say):
    page.goto(f"/models/{job['model_id']}")
    new = as_csv({"acceleration": record("broken tooth", seed=100).round(3)})
    page.set_input_files("#records", as_file(new, "new.csv"))
    expect(page.locator("#records-answer .chart svg").last).to_be_visible()
    return page.locator(".card:has(#records)")


def process(page, job, say):
    page.goto(f"/models/{job['model_id']}#optimize")
    page.select_option("#goal-0", "minimize")
    page.select_option("#goal-1", "")
    page.fill("#constraints", "time_min <= 40")
    press(page, say("Optimise"))
    expect(page.locator("#optimize-answer .tiles").first).to_be_visible()
    return page.locator("#optimize")


def shrink(path):
    picture = Image.open(path).convert("RGB")
    picture = picture.crop((0, 0, picture.width, min(picture.height, TALLEST)))
    picture.quantize(COLOURS).save(path, optimize=True)


def main():
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server, chromium() as browser:
        jobs = {
            tank: trained(server, "fuel", target="volume_l", single_network=True),
            rain: trained(server, "monthly-rainfall", target="rain_mm", horizon=12),
            gearbox: trained(server, "vibration", **EXAMPLES["vibration"].job),
            process: trained(server, "milling", target=["ra_um", "time_min"]),
        }
        for language, locale in LOCALES.items():
            translate = translator_for(language)
            with visit(browser, server, locale=locale, viewport={"width": 1280, "height": 860}) as page:
                for guide, job in jobs.items():
                    path = ROOT / "docs" / "images" / f"{guide.__name__}-{language}.png"
                    guide(page, job, lambda text, translate=translate: translate(Message(text))).screenshot(
                        path=path
                    )
                    shrink(path)


if __name__ == "__main__":
    main()
