"""Getting events to webhooks and brokers: at least once, and in order."""
