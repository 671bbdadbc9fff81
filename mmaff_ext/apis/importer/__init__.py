"""Converting the weights of the authors' code and of CTR-GCN."""
