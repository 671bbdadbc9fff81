"""The metadata is in pyproject.toml; this puts the configs and tools where MIM looks for them."""

import shutil
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py


class BuildWithMim(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        mim = Path(self.build_lib, 'mmaff_ext', '.mim')
        left_out = shutil.ignore_patterns('__pycache__', 'mmaff_command')
        for folder in ('configs', 'tools'):
            shutil.copytree(folder, mim / folder, ignore=left_out, dirs_exist_ok=True)
        for file in ('model-index.yml', 'README.md'):
            shutil.copy(file, mim)


setup(
    packages=[*find_packages(include=['mmaff_ext*']), 'mmaff_command'],
    package_dir={'mmaff_command': 'tools/mmaff_command'},
    package_data={'mmaff_ext.visualization': ['*.jinja']},
    cmdclass={'build_py': BuildWithMim},
)
