"""Downloads, archives, and who handed in what."""
