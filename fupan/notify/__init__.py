"""Sending the messages of the outbox to chat services, webhooks and e-mail."""
