"""The frozen values that the other folders pass around."""
