"""What is wrong, for how long, and who has been told."""
