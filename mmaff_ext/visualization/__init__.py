"""Pictures of clips, and the report of a run."""
