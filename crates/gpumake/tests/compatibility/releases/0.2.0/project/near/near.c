int near(void) { return VALUE; }
