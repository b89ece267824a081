"""Talking to outside services: the HTTP client, gates and the lock."""
