"""Finding out which tests a candidate bug breaks."""
