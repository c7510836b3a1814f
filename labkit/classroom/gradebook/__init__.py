"""The term folder: records, marks, clean notebooks and their history."""
