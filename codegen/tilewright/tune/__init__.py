"""Tuning: checking and timing candidates in a worker process, and finding the winners."""
