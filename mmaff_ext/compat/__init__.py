"""Every workaround for a fault in MMAction2 1.2, MMEngine 0.10 or their dependencies.

Each one names the fault that it mends. Importing this package applies those that must be in place
before upstream is imported or a config is read.
"""

from . import imports, noise

noise.silence_libraries()
imports.restore_find_loader()
imports.survive_broken_opencv()
imports.mend_mmaction_models()

from . import checkpoints, config_packages, config_text  # noqa: E402

config_packages.find_packages_without_pkg_resources()
checkpoints.allow_mmengine_checkpoints()
config_text.mend_pretty_text()
