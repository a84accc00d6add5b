"""From a CSV file, a DataFrame or an array to a table."""
