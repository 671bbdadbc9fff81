"""A module for each subcommand, with ``add_arguments(parser)`` and ``main(**options)``.

Each imports the API inside ``main``, so that its ``--help`` does not wait for torch.
"""
