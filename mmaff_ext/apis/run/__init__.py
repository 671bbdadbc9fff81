"""Training, testing and fusing an experiment's streams in one work directory."""
