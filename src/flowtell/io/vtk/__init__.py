"""The formats that VTK reads."""
