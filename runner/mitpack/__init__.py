"""Measure what CPU-vulnerability mitigations cost."""

__version__ = "0.1.0"
