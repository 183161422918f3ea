"""What a game imports."""
