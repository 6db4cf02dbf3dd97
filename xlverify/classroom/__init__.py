"""Assignments and grading."""
