"""What the service keeps, in SQLite or PostgreSQL, and how a job finds a worker."""
