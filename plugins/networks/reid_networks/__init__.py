"""What descriptors that run a torch network share. It declares no component."""
