"""Scripts that drive a peer through its own API, in a process of their own."""
