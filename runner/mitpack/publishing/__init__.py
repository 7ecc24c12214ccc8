"""Laying results out for people: terminal text and the HTML report."""
