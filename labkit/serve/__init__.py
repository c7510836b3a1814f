"""The mock as a server of its own, with the inspector as a page."""
