"""Our kernels beside the floor and other libraries, in one process and on one timer."""
