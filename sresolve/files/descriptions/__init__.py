"""What a TIFF says its samples mean, and the same said truly of the enlarged samples."""
