"""The Prefect UI in a browser that is opened before the first run, and never reloaded."""

import os
import re
import signal
import subprocess

import httpx
from playwright.sync_api import expect

from tests import browser as fixtures
from tests.support import run, started, wait_until
from tests.workspaces import holding_the_last_shard, own_lines, processes_in

browser, page = fixtures.browser, fixtures.page
MINUTE = 60_000
PIPELINE = ("turnpath", "run", "tokens@avsd")


def test_a_run_appears_moves_and_is_shown_as_crashed_when_killed(page, tmp_path):
    workspace, held = tmp_path / "work", holding_the_last_shard(tmp_path)
    run("turnpath", "init", workspace)
    with started("turnpath", "ui", cwd=workspace) as ui:
        page.goto(url := ui.stdout.readline().split()[-1])
        expect(page.get_by_role("link", name="Dashboard")).to_be_visible(timeout=MINUTE)
        expect(page.get_by_text("3.10")).to_have_count(0)
        with started(*PIPELINE, cwd=workspace, **held) as pipeline:
            page.get_by_role("link", name="tokens@avsd").click(timeout=3 * MINUTE)
            in_log = re.compile(r"2 of 3 shards done, about \d+ s left")
            expect(page.get_by_text(in_log)).to_be_visible(timeout=MINUTE)
            expect(page.get_by_text("2 of 3 shards done", exact=True)).to_be_visible(timeout=MINUTE)
            expect(page.get_by_text("Running", exact=True)).to_be_visible()
            os.killpg(pipeline.pid, signal.SIGKILL)
        expect(page.get_by_text("Crashed", exact=True)).to_be_visible(timeout=MINUTE)
        expect(page.get_by_text(re.compile(r"^about \d+ s left$"))).to_have_count(0)
        expect(page.get_by_text("2 of 3 shards done", exact=True)).to_be_visible()

        with started(*PIPELINE, cwd=workspace, stderr=subprocess.PIPE, **held) as pipeline:
            page.get_by_role("link", name="Runs").first.click()
            expect(page.get_by_text("Crashed", exact=True)).to_have_count(2, timeout=MINUTE)
            assert any("Resuming with 2 of 3 shards" in line for line in pipeline.stdout)
            os.killpg(pipeline.pid, signal.SIGINT)
            _, errors = pipeline.communicate(timeout=60)
        flows = httpx.post(f"{url}/api/flow_runs/filter", timeout=60).json()
        assert {run["name"] for run in flows if run["state_type"] == "CANCELLED"} == {
            "dvc repro",
            "tokens@avsd",
        }
        tasks = httpx.post(f"{url}/api/task_runs/filter", timeout=60).json()
        assert "FAILED" not in {task["state_type"] for task in tasks}

        run("turnpath", "run", "tokenz", cwd=workspace, fails=True)
        failed = {"flow_runs": {"state": {"type": {"any_": ["FAILED"]}}}}
        (mistyped,) = httpx.post(f"{url}/api/flow_runs/filter", json=failed, timeout=60).json()
        page.goto(f"{url}/v2/runs/flow-run/{mistyped['id']}")
        expect(page.get_by_text("Stage 'tokenz' not found").first).to_be_visible(timeout=MINUTE)
    assert pipeline.returncode == 130
    hint = "Interrupted. To go on from what is finished, run the same command again."
    assert own_lines(errors) == [hint]
    wait_until(lambda: not processes_in(workspace))
