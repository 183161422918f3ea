"""The built-in formats. Each is imported when its first file is read."""
