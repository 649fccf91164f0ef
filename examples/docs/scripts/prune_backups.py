"""Chooses which nightly backups to delete."""

from datetime import date, timedelta

KEEP_DAYS = 14


def is_expired(taken: date, today: date) -> bool:
    """A backup is kept for two weeks, and the first of each month is kept for good."""
    return taken.day != 1 and today - taken > timedelta(days=KEEP_DAYS)
