"""The database's tables and queries. Only this folder imports SQLAlchemy, and it is loaded at first use."""
