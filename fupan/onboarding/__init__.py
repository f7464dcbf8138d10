"""Getting a workspace started and keeping it sound."""
