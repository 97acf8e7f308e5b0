"""Today: is anything wrong, and what do I do?"""
