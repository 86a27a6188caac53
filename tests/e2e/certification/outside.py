"""Checks envelopes with securesystemslib, which shares no code with Corollary. Usage: outside.py ENVELOPES KEY"""

import hashlib
import json
import sys
from pathlib import Path

from cryptography.hazmat.primitives.serialization import (
    load_pem_private_key,
    load_pem_public_key,
)
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey


def main(envelopes: str, key_file: str) -> None:
    public = load_pem_public_key(Path(f"{key_file}.pub").read_bytes())
    assert load_pem_private_key(Path(key_file).read_bytes(), None).public_key() == public
    for line in Path(envelopes).read_text().splitlines():
        envelope = Envelope.from_dict(json.loads(line))
        envelope.verify([SSlibKey.from_crypto(public)], 1)
        statement = json.loads(envelope.payload)
        assert envelope.payload_type == "application/vnd.in-toto+json"
        assert statement["_type"] == "https://in-toto.io/Statement/v1"
        assert statement["predicateType"] == "https://in-toto.io/attestation/svr/v0.2"
        for subject in statement["subject"]:
            name = subject["name"]
            if hashlib.sha256(Path(name).read_bytes()).hexdigest() != subject["digest"]["sha256"]:
                sys.exit(f"{name} has changed")
            print(f"{name}:", *statement["predicate"]["properties"])


if __name__ == "__main__":
    main(*sys.argv[1:])
