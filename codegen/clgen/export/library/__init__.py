"""The operator library: clgen-ops.h and clgen-ops.c, which a runtime configures on the device."""
