"""GUIDE and CART regression trees."""
