"""Model files: the archive, the schema of its header, and the migrations from older versions."""
