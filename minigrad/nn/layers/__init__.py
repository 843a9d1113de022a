"""The layers, by family. Import them from `minigrad.nn`."""
