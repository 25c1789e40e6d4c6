"""The bus: messages, topics, a client and the skeleton of a service."""
