"""From the checked parts of a spec to the objects that they describe."""
