"""Writes what both ends send in one exchange under each cipher, with the log of its keys, into the current folder."""

import ssl
from contextlib import suppress
from pathlib import Path

# Python cannot choose among the ciphers of TLS 1.3, so OpenSSL's first is taken.
CIPHERS = {
    "1.3": None,
    "gcm128": "ECDHE-ECDSA-AES128-GCM-SHA256",
    "gcm256": "ECDHE-ECDSA-AES256-GCM-SHA384",
    "chacha": "ECDHE-ECDSA-CHACHA20-POLY1305",
    "cbc": "ECDHE-ECDSA-AES128-SHA",
    "cbc384": "ECDHE-ECDSA-AES256-SHA384",
}
NO_ENCRYPT_THEN_MAC = 1 << 19
SAID = [b"GET /secret HTTP/1.1\r\nHost: h\r\n\r\n", b"HTTP/1.1 200 OK\r\nContent-Length: 15\r\n\r\nflag{under_tls}"]

for name, cipher in CIPHERS.items():
    contexts = [ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)]
    contexts[0].check_hostname, contexts[0].verify_mode = False, ssl.CERT_NONE
    contexts[0].keylog_filename = f"tls-{name}.keys"
    contexts[0].options |= NO_ENCRYPT_THEN_MAC * (name == "cbc")
    contexts[1].load_cert_chain("certificate.pem")
    if cipher:
        contexts[0].maximum_version = ssl.TLSVersion.TLSv1_2
        for context in contexts:
            context.set_ciphers(cipher)
    pipes = [(ssl.MemoryBIO(), ssl.MemoryBIO()) for _ in contexts]
    ends = [contexts[side].wrap_bio(*pipes[side], server_side=side == 1) for side in (0, 1)]
    sent = [b"", b""]
    for turn in range(8):
        side = turn % 2
        with suppress(ssl.SSLWantReadError):
            ends[side].do_handshake() if turn < 6 else ends[side].write(SAID[side])
        data = pipes[side][1].read()
        pipes[1 - side][0].write(data)
        sent[side] += data
    for side, role in enumerate(("client", "server")):
        Path(f"tls-{name}.{role}").write_bytes(sent[side])
