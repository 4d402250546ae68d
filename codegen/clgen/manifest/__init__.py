"""The manifest: what a host needs to launch a kernel, and the calls that it allows."""
