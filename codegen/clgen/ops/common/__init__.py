"""What the ops' lowerings share, and the pass that applies them to a spec."""
