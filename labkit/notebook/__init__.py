"""Reading a notebook, and finding its answers."""
