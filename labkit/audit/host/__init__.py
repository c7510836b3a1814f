"""What runs in the agent's process. It needs only the standard library, of Python 3.9 or later."""
