"""A mod that is only data: everything is in the `data` folder beside this file."""
