"""What `course build` does: derive labs/ from solutions/, and refresh the lessons' outputs."""
