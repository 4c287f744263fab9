import pytest

from tests.agents.pi.driver import Pi


@pytest.fixture
def pi(project, model):
    return Pi(project, model)
