"""Heavy work in child processes, awaited by a request or queued as a durable job."""
