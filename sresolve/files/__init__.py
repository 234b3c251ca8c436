"""Everything that touches a file: images and their metadata, models, bundled weights."""
