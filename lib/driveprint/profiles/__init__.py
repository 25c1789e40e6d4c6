"""The store of confirmed trips, and the models learned from them."""
