"""The `cudafilters` command, which filters the pictures of a file and keeps all the rest."""
