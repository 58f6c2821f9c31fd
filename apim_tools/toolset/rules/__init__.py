"""Who may call what, when a person is asked, and how often."""
