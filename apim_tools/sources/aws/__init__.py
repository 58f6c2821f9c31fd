"""AWS API Gateway."""

from apim_tools.sources.aws.gateway import AWSGateway

__all__ = ["AWSGateway"]
