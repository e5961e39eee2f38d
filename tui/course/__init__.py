"""The home screen and the lesson screen."""
