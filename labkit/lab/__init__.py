"""A lab in its kernel: what its cells call, and which code they judge."""
