import sys

from ..helpers import run

SCRIPT = """
import sys
sys.modules['pkg_resources'] = None
import mmaff_ext, cv2, mmaction.models, pytest
from mmengine.config import Config
from mmengine.utils.dl_utils import collect_env, set_multi_processing

print(Config.fromfile(mmaff_ext.config_path('mmaff_ntu60_xsub_joint')).default_scope)
set_multi_processing()
collect_env()
pytest.raises(ImportError, cv2.imread, 'a.png').match('libGL')
pytest.raises(ImportError, mmaction.models.localizers.DRN).match('DRN')
"""


def test_without_libgl_pkg_resources_drn_or_timm(tmp_path):
    """A server's OpenCV fails on import, and ``transformers`` is installed without ``timm``."""
    (tmp_path / 'cv2.py').write_text('raise ImportError("libGL.so.1: cannot open shared object")')
    info = tmp_path / 'transformers-4.40.0.dist-info'
    info.mkdir()
    (info / 'METADATA').write_text('Metadata-Version: 2.1\nName: transformers\nVersion: 4.40.0\n')
    result = run(sys.executable, '-c', SCRIPT, cwd=tmp_path)
    assert result.stdout == 'mmaction\n'
    assert 'MultiScaleDeformableAttention' not in result.stderr
