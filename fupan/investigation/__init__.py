"""Whatever needs several queries."""
