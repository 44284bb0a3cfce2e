"""A federation on loopback that needs no network and no other program."""
