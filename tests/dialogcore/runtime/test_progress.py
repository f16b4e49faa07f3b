from dialogcore.runtime.progress import with_progress


def test_a_bar_never_hides_the_cursor_which_a_kill_would_leave_hidden(monkeypatch, capsys):
    for name, value in {"TTY_COMPATIBLE": "1", "FORCE_COLOR": "1", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    assert list(with_progress("ab", 2, "letters")) == ["a", "b"]
    shown = capsys.readouterr().err
    assert "letters" in shown and "\x1b[?25l" not in shown
