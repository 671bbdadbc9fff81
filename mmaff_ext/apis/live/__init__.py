"""Finding actions in a stream of frames."""
