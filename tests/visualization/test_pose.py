import numpy as np
import pytest

from mmaff_ext.datasets.synthetic import make_clip
from mmaff_ext.skeleton import get_layout
from mmaff_ext.visualization.pose import upright


@pytest.mark.parametrize(
    ('axes', 'signs'), [((0, 1, 2), (1, 1, 1)), ((0, 1, 2), (1, -1, 1)), ((0, 2, 1), (1, 1, 1))]
)
def test_heads_are_up_whichever_way_the_source_has_it(axes, signs):
    clip = make_clip('wave', np.random.default_rng(0))
    clip[0, 5] = 0
    found = upright(clip[..., axes] * signs, get_layout('ntu25'))
    clip[0, 5] = np.nan
    np.testing.assert_allclose(found, clip)
