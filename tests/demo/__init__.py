"""A busy shop on throw-away servers, to try the console on."""
