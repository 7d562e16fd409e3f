"""The stored format: a zip of a manifest, a list of values, arrays and libraries' own files."""
