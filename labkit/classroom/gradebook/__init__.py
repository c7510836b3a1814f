"""The term folder: records, marks and clean notebooks."""
