"""Waking workers: local processes, and Celery."""
