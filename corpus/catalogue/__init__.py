"""Change the catalogue atomically, enforcing object access and recording history.

The caller checks the role of `user`. `user=None` means the command line.
"""
