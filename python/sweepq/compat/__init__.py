"""Other tools' APIs on top of sweepq. docs/migrating.md says what differs."""
