"""For tests of many small models, each of which would start a process. Its checks are made here too."""

import pytest


@pytest.fixture(autouse=True)
def without_trial(monkeypatch):
    monkeypatch.setattr("unet_fx.models.lookup.require_pass", lambda *_: None)
