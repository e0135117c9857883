"""What scripts/gpu-check runs, and the counts of memory accesses on the simulator."""
