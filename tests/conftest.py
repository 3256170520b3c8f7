import json

import pytest
from hypothesis import HealthCheck, settings

import rakelight as rl
from rakelight.cli.frame import run
from scenes import NAMES, piece

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def captures():
    return {name: piece(name).capture() for name in NAMES}


@pytest.fixture(scope="session")
def segmenter(captures):
    return rl.Segmenter().fit(captures)


@pytest.fixture(scope="session")
def published(captures):
    return rl.Segmenter("gonzalez2002").fit(captures)


@pytest.fixture(scope="session")
def recognizer(captures):
    return rl.Recognizer().fit(captures)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in a scratch folder. Gives its JSON, or with `text`, its two streams."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, code=0, text=False):
        found = run([*map(str, arguments), *([] if text else ["--json"])])
        out, err = capsys.readouterr()
        assert found == code, err
        return (out, err) if text else json.loads(out)

    return call
