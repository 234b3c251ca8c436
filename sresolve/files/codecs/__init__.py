"""The formats, over the libraries that do the coding.

Each has `read_header(data) -> Header` and, unless it is only read, `write(file, picture, quality)`.
A writer is given only what `formats.FORMATS` says that it can hold.
"""
