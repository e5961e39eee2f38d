"""The ways to ask for a derivative, and to compile one."""
