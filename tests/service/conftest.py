import pytest

from support.backends import Postgres
from support.server import Server, cluster
from support.service_cases import QUICK, curve_csv


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("embedded")) as running:
        yield running


@pytest.fixture(scope="session")
def clustered(tmp_path_factory, postgres):
    with cluster(tmp_path_factory.mktemp("clustered"), postgres) as running:
        yield running


@pytest.fixture(scope="session", params=["embedded", "clustered"])
def server(request):
    """Each stack in turn. Tests share it, so each leaves no job running."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def trained(server):
    return server.train(server.upload(curve_csv()), **QUICK)
