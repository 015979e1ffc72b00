"""`rra extract`: what recorded runs offer, and what an extract reads from them."""
