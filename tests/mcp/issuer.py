"""A stand-in for a company's sign-in: a discovery document, keys, and tokens signed with them."""

import time

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

AUDIENCE = "https://tools.example.com/mcp"


class Issuer:
    def __init__(self, server):
        self.server = server
        self.url = server.url
        server.default = (404, "")
        server.routes["/.well-known/openid-configuration"] = {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}
        self.use_new_key("first")

    def use_new_key(self, name, algorithm="RS256"):
        self.name = name
        self.algorithm = algorithm
        self.key = (
            ec.generate_private_key(ec.SECP256R1()) if algorithm == "ES256" else rsa.generate_private_key(65537, 2048)
        )
        public = jwt.get_algorithm_by_name(algorithm).to_jwk(self.key.public_key(), as_dict=True)
        self.server.routes["/keys"] = {"keys": [{"kty": "unheard-of"}, {**public, "kid": name}]}

    def claims(self, **changes):
        claims = {"iss": self.url, "sub": "ann", "aud": AUDIENCE, "exp": time.time() + 600, **changes}
        return {name: value for name, value in claims.items() if value is not None}

    def token(self, **changes):
        return jwt.encode(self.claims(**changes), self.key, self.algorithm, {"kid": self.name} if self.name else None)
