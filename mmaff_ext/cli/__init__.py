"""The ``mmaff`` command, and the entry points of ``tools/``."""
