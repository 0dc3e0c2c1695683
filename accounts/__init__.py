"""Users, roles, API tokens and login throttling."""
