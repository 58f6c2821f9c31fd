"""A tool's portable schema in the form that one provider needs."""
