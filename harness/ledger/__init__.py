"""The study folder: one SQLite file that records everything, with weights and a cache beside it."""
