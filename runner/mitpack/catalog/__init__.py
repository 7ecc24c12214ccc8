"""Suite files: their schema, loading them, and resolving them into jobs."""
