"""SOURCE -> Run: discovery, the state file and its neighbours."""
