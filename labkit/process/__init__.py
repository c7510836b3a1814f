"""Starting, limiting and talking to the process in which an answer runs, and its sandbox."""
