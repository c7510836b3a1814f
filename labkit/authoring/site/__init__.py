"""A static site of the lessons, the labs' tasks and the manual, made by Sphinx."""
