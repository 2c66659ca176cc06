"""How components are declared, found and built. Nothing here imports a numerical library."""
