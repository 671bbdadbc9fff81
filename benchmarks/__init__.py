"""Speed measurements, and the plain network that they are measured against."""
