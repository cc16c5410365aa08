"""From a view's raw rows to the matrix that a method gets: encoders and preprocessing."""
