"""The obstacles that a build met, avoided or was told of, each with its sign and its fix."""
