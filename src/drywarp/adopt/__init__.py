"""For a new user and a new machine: init, doctor, clean, and the schema for editors."""
