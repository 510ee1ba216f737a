"""What to train next: sampling, pruning and the order of work. Knows nothing of Ray."""
