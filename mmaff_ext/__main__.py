"""``python -m mmaff_ext`` is the ``mmaff`` command."""

from .cli.main import main

if __name__ == '__main__':
    main()
