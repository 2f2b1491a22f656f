import pytest

from support.browser import CHROMIUM, chromium, visit
from support.server import Server
from support.service_cases import ENDLESS, QUICK, curve_csv


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Tests share it, so each leaves no job running."""
    with Server(tmp_path_factory.mktemp("site")) as running:
        yield running


@pytest.fixture(scope="session")
def job(site):
    return site.train(site.upload(curve_csv()), **QUICK)


@pytest.fixture
def endless(site, job):
    """The id of a job that keeps the only worker until it is cancelled."""
    id = site.submit(job["dataset_id"], **ENDLESS)
    yield id
    site.post(f"/v1/jobs/{id}/cancel")


# Playwright keeps an event loop running, which other tests in this process must not inherit.
@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("chromium is not installed")
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser, site):
    with visit(browser, site, locale="en-GB") as tab:
        yield tab
