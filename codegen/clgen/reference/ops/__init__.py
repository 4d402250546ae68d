"""Each op's `Definition`, in the module and the class that are named after the op."""
