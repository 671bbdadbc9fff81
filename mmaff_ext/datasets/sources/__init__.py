"""What ``mmaff prepare`` reads: each source lists its clips, labels them and splits them."""
