"""How well coders agree with each other, and a system with them."""
