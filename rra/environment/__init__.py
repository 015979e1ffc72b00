"""Choose an interpreter and packages of the code's time, and lock them."""
