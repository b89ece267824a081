import pytest
import requests


@pytest.fixture
def http():
    with requests.Session() as session:
        session.trust_env = False
        yield session
