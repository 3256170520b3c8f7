"""Every public name says what its arguments are, and has an example that runs."""

import doctest
import inspect

import numpy as np
import pytest

import rakelight as rl
from rakelight.synthetic import sample

PUBLIC = {name: getattr(rl, name) for name in rl.__all__ if not name.startswith("Input")}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_of_a_public_name_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = {"np": np, "rl": rl, "sample": sample, name: PUBLIC[name]}
    tests = doctest.DocTestFinder().find(PUBLIC[name], name, extraglobs=given)
    outcomes = [doctest.DocTestRunner().run(test) for test in tests]
    assert sum(outcome.attempted for outcome in outcomes) > 0
    assert sum(outcome.failed for outcome in outcomes) == 0


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_documents_each_argument(name):
    missing = [
        each for each in inspect.signature(PUBLIC[name]).parameters if each not in PUBLIC[name].__doc__
    ]
    assert not missing
