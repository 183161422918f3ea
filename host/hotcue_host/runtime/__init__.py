"""Attachments, events, scripts, time and faults: all that happens within a frame."""
