"""The task group and the operators that it wires together."""
