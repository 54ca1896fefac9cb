"""What setting one column to a value does to the response's distribution, averaged over rows."""
