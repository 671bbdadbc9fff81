"""A reader for each kind of clip file, with the tracking and checks that they share."""
