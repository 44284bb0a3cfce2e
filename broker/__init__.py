"""topicbroker: a federated search broker that routes each query by topic."""
