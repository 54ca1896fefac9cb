"""The models: each maps a model frame to a vector of distributions."""
