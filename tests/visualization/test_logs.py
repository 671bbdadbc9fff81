import json

from mmaff_ext.visualization.logs import read_curves


def test_a_resumed_run_gives_one_curve(tmp_path):
    starts = {
        '20270101_090000': [(1, 5, 4.0), (1, 10, 2.0), (2, 15, 9.0)],
        '20270101_100000': [(2, 15, 1.5), (2, 20, 0.5)],
    }
    for start, rows in starts.items():
        records = [dict(epoch=epoch, step=step, loss=loss) for epoch, step, loss in rows]
        records.append({'acc/top1': rows[0][0] / 4, 'step': rows[0][0]})
        log = tmp_path / start / 'vis_data' / 'scalars.json'
        log.parent.mkdir(parents=True)
        log.write_text('\n'.join(map(json.dumps, records)) + '\n{"loss": 7')
    assert read_curves(tmp_path) == ([(1, 3.0), (2, 1.0)], [(1, 0.25), (2, 0.5)])
