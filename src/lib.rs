//! Mersenne number testing on GPUs and CPUs, and the exact arithmetic under it.
