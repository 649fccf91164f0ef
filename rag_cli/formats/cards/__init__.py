"""Calendars (iCalendar) and contacts (vCard), which write their records in the same way."""
