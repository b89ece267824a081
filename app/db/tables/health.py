"""What has been noticed, and what has been said of it."""
