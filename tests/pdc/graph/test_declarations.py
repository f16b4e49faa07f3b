"""DVC reruns a step for the settings that it declares, so it may read no other."""

from dataclasses import fields

import pytest

from pdc.graph.declarations import STEPS, declared_step
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import run_step
from tests.support import ENCODER, STORED_DIALOGUE, entry, tables_of

NAMES = {field.name for field in fields(GraphSettings)}


def test_every_setting_belongs_to_a_step():
    assert {name for step in STEPS.values() for name in step.settings} == NAMES


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"semantics": "global", "resolver": "rules", "coverage": "count"},
        {"encoder": ENCODER, "relevance_encoder": ENCODER},
    ],
    ids=["default", "global", "encoders"],
)
def test_a_step_reads_only_the_settings_that_it_declares(changes):
    read = set()

    class Recording(GraphSettings):
        def __getattribute__(self, name):
            read.add(name)
            return super().__getattribute__(name)

    tables = tables_of(entry(STORED_DIALOGUE), settings=GraphSettings(**changes))
    settings = Recording(**changes)
    for name in STEPS:
        step = declared_step(name, settings)
        read.clear()
        run_step(name, tables, settings)
        # Parsing reads it only to refuse early what `links` would refuse, so no table changes.
        allowed = {*step.settings, *(["semantics"] if name == "tokens" else [])}
        assert set() < read & NAMES <= allowed, name
