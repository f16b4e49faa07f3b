from turnpath.flows.runtime.reporting import Progress


def test_the_time_left_follows_the_pace_since_resuming():
    pace = Progress()
    assert pace.describe(1000, 3000, "steps", now=50) == ["1,000 of 3,000 steps done"]
    assert pace.describe(1010, 3000, "steps", now=80)[1] == "about 1 h 40 min left"
    assert pace.describe(2000, 3000, "steps", now=650)[1] == "about 10 min left"
    assert pace.describe(2990, 3000, "steps", now=2040)[1] == "about 10 s left"


def test_reports_come_by_time_and_by_share():
    progress = Progress()
    reports = [(0, 0), (0.01, 1), (0.02, 5), (0.03, 6), (0.2, 7), (0.21, 11)]
    assert [progress.is_due("bar", *report) for report in reports] == [1, 0, 1, 0, 1, 0]


def test_a_later_phase_has_its_own_pace_and_loss():
    progress = Progress(loss=2.5)
    assert progress.describe(1, 300, "steps", now=0) == ["1 of 300 steps done", "loss 2.500"]
    for total, start in ((300, 5000), (600, 9000)):
        progress.describe(300, 300, "steps", now=start - 100)
        progress.describe(1, total, "steps", now=start)
        assert progress.describe(2, total, "steps", now=start + 1)[1:] == [
            f"about {total // 60} min left"
        ]
