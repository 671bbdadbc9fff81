"""From a data set's own files to an annotation file, and for a user's clips to configs too."""
