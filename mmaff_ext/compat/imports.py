"""Faults that stop MMAction2 from being imported."""

import pkgutil
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn


class _MissingOpenCV(ModuleType):
    """Enough of ``cv2`` for OpenMMLab's imports and start-up; any real call fails."""

    __version__ = 'unavailable'

    def __init__(self, cause: ImportError) -> None:
        super().__init__('cv2')
        self._cause = cause

    def setNumThreads(self, count: int) -> None:
        """There are no threads to limit."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith('_'):
            raise AttributeError(name)
        if name.isupper():  # flags, which they put in tables
            return 0

        def unavailable(*args: Any, **kwargs: Any) -> NoReturn:
            raise ImportError(f'cv2.{name} needs a working OpenCV: {self._cause}')

        return unavailable


def survive_broken_opencv() -> None:
    """MMEngine and MMCV require the desktop OpenCV, which cannot be imported without libGL.

    They import it everywhere, but skeleton work never calls it.
    """
    search_path = list(sys.path)
    try:
        import_module('cv2')
    except ImportError as cause:
        sys.path[:] = search_path  # OpenCV's loader leaves its own folder there when it fails
        sys.modules['cv2'] = _MissingOpenCV(cause)


def restore_find_loader() -> None:
    """Python 3.14 removed ``pkgutil.find_loader``, with which MMEngine and MMCV seek compiled ops.

    They only compare its result with None. Their callers are imported by name in several modules.
    """
    vars(pkgutil).setdefault('find_loader', find_spec)


class _MissingDRN:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise ImportError('the DRN localizer is not part of this MMAction2 installation')


def mend_mmaction_models() -> None:
    """Make ``mmaction.models`` importable.

    It imports the DRN localizer, which MMAction2's wheel leaves out and which in a git checkout
    needs torchvision. Where ``transformers`` is installed it also imports its multimodal models,
    which need ``timm``.
    """
    import mmaction
    from mmaction.utils import dependency

    drn = 'mmaction.models.localizers.drn'
    shipped = Path(mmaction.__file__).parent.joinpath('models', 'localizers', 'drn').is_dir()
    if not (shipped and find_spec('torchvision')):
        for name in (drn, f'{drn}.drn'):
            placeholder = ModuleType(name)
            vars(placeholder)['DRN'] = _MissingDRN
            sys.modules.setdefault(name, placeholder)
    if dependency.WITH_MULTIMODAL and not find_spec('timm'):
        dependency.WITH_MULTIMODAL = False
