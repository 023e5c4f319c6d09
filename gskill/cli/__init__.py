"""This package is the command line, the only code that prints or exits."""
