"""The suites, one in each module."""
