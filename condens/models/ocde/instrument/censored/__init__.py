"""The default instrument for a censored or truncated response, fitted by its likelihood."""
