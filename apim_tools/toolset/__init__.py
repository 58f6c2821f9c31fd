"""What a model is given: the tools on offer, the steps round each call, handles, and the built-in tools."""
