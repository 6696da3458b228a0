"""Remote arrays: their calls form a graph, which is sent as a program when a value is read."""
