"""Runs a learner's answer in a process of its own and judges what it does."""
