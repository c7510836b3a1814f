"""Labs, trials and verdicts, and what an answer left on disk."""
