"""`train`, its options, the run's folder and the `auto` loop."""
