"""A simulated NVIDIA GPU that you can see into. This package holds the `warpglass` command and its pytest plugin.

A worker imports it before pytest, which would warn of that but for this word: PYTEST_DONT_REWRITE
"""
