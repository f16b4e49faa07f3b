"""The code behind the public names. Import them from `turnpath`."""
