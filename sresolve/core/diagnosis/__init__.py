"""What a picture is, and how it lost its detail: from the options, the file and the pixels."""
