"""One module for each lab, with its scenario, checks and hints."""
