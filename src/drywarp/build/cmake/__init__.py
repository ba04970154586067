"""Configures, builds and installs with CMake, and sees what each option did."""
