"""The store of measurements, and what is printed from it."""
