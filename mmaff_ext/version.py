"""The version, apart so that it can be read without importing torch."""

__version__ = '0.2.0'
