"""The metadata is in pyproject.toml; this puts the top-level configs inside the package."""

from setuptools import find_packages, setup

setup(
    packages=[
        *find_packages(include=['mmaff_ext*']),
        *(
            f'mmaff_ext.configs{part}'
            for part in ('', '._base_', '.ablations', '.examples', '.strong')
        ),
    ],
    package_dir={'mmaff_ext.configs': 'configs'},
    package_data={'mmaff_ext.visualization': ['*.jinja'], 'mmaff_ext.configs': ['*.yml']},
)
