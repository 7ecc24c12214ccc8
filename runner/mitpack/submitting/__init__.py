"""Submissions: what leaves a lab, and the check that it gets at home and in the pull request."""
