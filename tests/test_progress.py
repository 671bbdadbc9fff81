import pytest

from mmaff_ext.progress import track


@pytest.fixture
def clock(monkeypatch):
    now = [0]
    monkeypatch.setattr('time.monotonic', lambda: now[0])
    return now


def test_a_log_gets_a_line_now_and_then_with_the_time_left(clock, capsys):
    for _ in track(range(200), 'training [joint]', 200):
        clock[0] += 1
    lines = capsys.readouterr().err.splitlines()
    assert [line.split()[2] for line in lines] == [
        f'{n}/200,' for n in (5, 15, 35, 75, 135, 195, 200)
    ]
    assert lines[3] == 'training [joint]: 75/200, 0:02:05 left'
    assert lines[-1].endswith('0:03:20 in all')


def test_a_short_job_logs_nothing_and_a_terminal_gets_a_bar(clock, capsys, monkeypatch):
    assert list(track('abc', 'reading', 3)) == ['a', 'b', 'c'] and not capsys.readouterr().err
    monkeypatch.setenv('TTY_COMPATIBLE', '1')
    monkeypatch.setenv('TERM', 'xterm')
    list(track('abc', 'reading', 3))
    assert '3/3' in capsys.readouterr().err
