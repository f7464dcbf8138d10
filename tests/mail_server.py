"""A mail server on loopback."""

import email
import email.policy
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from socketserver import BaseRequestHandler, ThreadingTCPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

USUAL = {"HELLO": "220 ready", "STARTTLS": "220 go on", "AUTH": "235 ok", "DATA": "354 go on", "QUIT": "221 bye"}


def self_signed(file):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=mail"), timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    host = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    certificate = builder.add_extension(host, critical=False).sign(key, hashes.SHA256())
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    file.write_bytes(certificate.public_bytes(Encoding.PEM) + private)
    return file


class MailServer(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, certificate=None, mode="starttls"):
        super().__init__(("127.0.0.1", 0), Session)
        self.mode, self.tls = mode if certificate else "insecure", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if certificate:
            self.tls.load_cert_chain(certificate)
        self.mails, self.commands, self.replies = [], [], {}
        """`replies` replace the usual ones, by a part of the command, or HELLO, or END of a mail. "" says nothing."""
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Session(BaseRequestHandler):
    def handle(self):
        self.lines, recipients = self.request.makefile("rb"), []
        with suppress(OSError):
            if self.server.mode == "ssl":
                self.secure()
            self.answer("HELLO")
            while command := self.lines.readline().decode().strip():
                self.server.commands.append(verb := command.split()[0].upper())
                if not self.answer(verb, command):
                    continue
                if verb == "STARTTLS":
                    self.secure()
                elif verb == "RCPT":
                    recipients.append(command.partition("<")[2].rstrip(">"))
                elif verb == "DATA":
                    data = b"".join(iter(self.lines.readline, b".\r\n"))
                    if "END" not in self.server.replies:
                        self.server.mails.append((recipients, email.message_from_bytes(data, policy=email.policy.SMTP)))
                    self.answer("END")
        self.lines.close()
        self.request.close()

    def answer(self, verb, command=""):
        offers = "250-mail\r\n" + "250-STARTTLS\r\n" * (self.server.mode == "starttls") + "250 AUTH PLAIN"
        odd = [reply for part, reply in self.server.replies.items() if part == verb or part in command]
        if reply := odd[0] if odd else offers if verb == "EHLO" else USUAL.get(verb, "250 ok"):
            self.request.sendall(f"{reply}\r\n".encode())
        return not odd

    def secure(self):
        self.lines.close()
        self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        self.lines = self.request.makefile("rb")
