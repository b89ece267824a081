"""Messages to people: their wording, the outbox, and the ways out."""
