"""The `warpsmith-ray` command, which searches a large case on a Ray cluster. Its modules are not for importing."""
