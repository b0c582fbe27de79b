"""The command line, tables and plots."""
