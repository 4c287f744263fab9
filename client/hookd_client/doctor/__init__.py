"""`hookd doctor`: each check says what it looked at, and yields what is wrong."""
