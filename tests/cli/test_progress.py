import io
import sys

from onlooker.cli.progress import ProgressLines, shown_progress


def test_a_log_gets_few_lines_with_the_time_left(capsys):
    clock = iter(range(1000))
    progress = ProgressLines(lambda: next(clock))
    for percent in [*range(60, 101), 100]:
        progress("train", percent / 100, "note")
    progress("export", 0, "")
    assert capsys.readouterr().err.splitlines() == [
        "train  60%  note",
        "train  75%  note  (0:00:25 left)",
        "train  90%  note  (0:00:10 left)",
        "train 100%  note",
        "export   0%",
    ]


def test_a_terminal_gets_bars_and_notes_are_not_markup(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    with shown_progress() as progress:
        progress("import", 0.5, "[/red] :smile:.mp4")
    assert all(part in terminal.getvalue() for part in ("━", "50%", "[/red] :smile:.mp4"))
