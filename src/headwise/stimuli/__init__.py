"""The stimulus table: where it comes from, how it is read, and its regions."""
