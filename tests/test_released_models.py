"""Every kind of model that a release saved still loads, and gives the same answers and scores.

The fixtures hold each folder's JSON files and the names and shapes of its weights, as that
release wrote them, and its results for the seeded weights that `write_folder` fills in.
"""

import pytest

from tests.seeded_weights import write_folder
from tests.stored_kinds import answer, rank, read_kinds
from tests.support import RELEASES


def stored_kinds(model):
    fixtures = {release.name: read_kinds(release, model) for release in RELEASES}
    return [
        pytest.param(asked, stored, id=f"{version}-{kind}")
        for version, asked in fixtures.items()
        for kind, stored in asked["models"].items()
    ]


@pytest.mark.parametrize(("asked", "stored"), stored_kinds("pdc"))
def test_pdc_answers_as_it_did(asked, stored, tmp_path):
    found = answer(write_folder(stored["files"], tmp_path), asked)
    assert found["path"] == stored["path"]
    assert found["beams"] == pytest.approx(stored["beams"], abs=1e-4)


@pytest.mark.parametrize(("asked", "stored"), stored_kinds("stm"))
def test_stm_scores_as_it_did(asked, stored, tmp_path):
    found = rank(write_folder(stored["files"], tmp_path), asked)
    assert found["order"] == stored["order"]
    # Frozen states are kept in float16, whose rounding differs between processors.
    config = stored["files"]["config.json"].get("model", {})
    is_frozen = (config.get("name"), config.get("encoder")) == ("stm", "pretrained")
    assert found["scores"] == pytest.approx(stored["scores"], abs=1e-3 if is_frozen else 1e-4)
