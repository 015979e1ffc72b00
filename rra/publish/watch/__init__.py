"""The live view: follows a build's folder, and serves it as a page on loopback."""
