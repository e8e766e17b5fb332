"""What every service stands on: settings, the database, files, the queue, logs and metrics."""
