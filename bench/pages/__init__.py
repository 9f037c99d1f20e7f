"""The speed of the playground, in a real browser."""
