import pytest
from mmengine.config import Config

from mmaff_ext.compat import config_text


def test_a_changed_config_is_formatted_again():
    cfg = Config(dict(a=1))
    assert cfg.pretty_text == cfg.pretty_text == 'a = 1\n'
    cfg.a = 2
    assert cfg.pretty_text == 'a = 2\n'


def test_ctrl_c_while_formatting_stays_ctrl_c(monkeypatch):
    def interrupted(*args, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setattr(config_text, '_format_code', interrupted)
    with pytest.raises(KeyboardInterrupt):
        Config(dict(interrupted=True)).pretty_text  # noqa: B018
