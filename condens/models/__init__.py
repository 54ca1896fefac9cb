"""The models, and the verbs that every fit shares."""
