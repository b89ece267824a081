"""PostgreSQL, Redis and the processes of the service on one machine; the demo."""
