import pytest

from tests.agents.isolation import open_model


@pytest.fixture
def model(project):
    with open_model(project) as model:
        yield model
