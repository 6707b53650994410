"""What the data lost on its way here: to noise, to rounding, and to a low sample rate."""
