"""Each library behind one small protocol, in a process of its own."""
