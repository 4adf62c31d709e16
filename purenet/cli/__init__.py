"""The commands: the only part of purenet that prints."""
