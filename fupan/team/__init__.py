"""A team of specialists that follows a fault across services."""
