"""Feishu on loopback: it calls an app with signed events, and holds the app's own calls to the documented API."""

import hashlib
import json
import re
import threading
import time
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from secrets import token_bytes, token_hex
from urllib.parse import parse_qsl, urlsplit

import httpx
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

APP, SECRET, KEY, TOKEN, BOT = "cli_test", "app-secret-7c1", "encrypt-key-9d2", "token-4e8", "ou_bot"


def sealed(event, key=KEY):
    text, start = json.dumps(event).encode(), token_bytes(16)
    text += bytes([16 - len(text) % 16]) * (16 - len(text) % 16)
    cipher = Cipher(algorithms.AES(hashlib.sha256(key.encode()).digest()), modes.CBC(start)).encryptor()
    return json.dumps({"encrypt": b64encode(start + cipher.update(text) + cipher.finalize()).decode()}).encode()


def signed(body, key=KEY):
    stamp, nonce = str(int(time.time())), token_hex(4)
    signature = hashlib.sha256(f"{stamp}{nonce}{key}".encode() + body).hexdigest()
    return {"X-Lark-Request-Timestamp": stamp, "X-Lark-Request-Nonce": nonce, "X-Lark-Signature": signature}


class FeishuPlatform:
    def __init__(self):
        self.callback, self.messages, self.tokens = None, [], []
        self.replies, self.direct, self.reactions, self.troubles = {}, [], [], []
        """`troubles` are the status and code with which the next replies are turned down."""
        self.may_read, self._uuids, self._changed, self._client = True, set(), threading.Condition(), httpx.Client()

    def __enter__(self):
        platform = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                with platform._changed:
                    status, body = platform._serve(self.command, urlsplit(self.path), self.headers, raw)
                    platform._changed.notify_all()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self._client.close()

    def event(self, sender, text, group=None, *, mention=BOT, age=0, kind="text", content=None, **more):
        """A message is written in a chat. `more` are its parent_id and thread_id."""
        mentions = [{"key": "@_user_1", "id": {"open_id": mention}, "name": "fupan"}] if group and mention else []
        message = {
            "message_id": f"om_{token_hex(8)}",
            "create_time": str(int((time.time() - age) * 1000)),
            "chat_id": group or f"oc_with_{sender}",
            "chat_type": "group" if group else "p2p",
            "message_type": kind,
            "content": json.dumps(content or {"text": "@_user_1 " * len(mentions) + text}),
            **({"mentions": mentions} if mentions else {}),
            **more,
        }
        sender_type = "app" if sender.startswith("cli_") else "user"
        self.messages.append({**message, "sender": {"id": sender, "sender_type": sender_type}})
        header = {"event_id": token_hex(8), "token": TOKEN, "event_type": "im.message.receive_v1", "app_id": APP}
        origin = {"sender_id": {"open_id": sender}, "sender_type": sender_type}
        return {"schema": "2.0", "header": header, "event": {"sender": origin, "message": message}}

    def post(self, body, headers):
        return self._client.post(self.callback, content=body, headers=headers)

    def deliver(self, event):
        assert self.post(body := sealed(event), signed(body)).status_code == 200
        return event["event"]["message"]["message_id"]

    def until(self, holds):
        with self._changed:
            assert self._changed.wait_for(holds, 120)

    def reply_to(self, message):
        self.until(lambda: message in self.replies)
        return self.replies[message][0]

    def ask(self, *arguments, **options):
        return self.reply_to(self.deliver(self.event(*arguments, **options)))

    def _serve(self, method, url, headers, raw):
        call, query = f"{method} {url.path.removeprefix('/open-apis/')}", dict(parse_qsl(url.query))
        body = json.loads(raw or "{}")
        if call == "POST auth/v3/tenant_access_token/internal":
            if body != {"app_id": APP, "app_secret": SECRET}:
                return 200, {"code": 10014, "msg": "app secret invalid"}
            self.tokens.append(f"t-{token_hex(8)}")
            return 200, {"code": 0, "tenant_access_token": self.tokens[-1], "expire": 7200}
        if headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            return 400, {"code": 99991663, "msg": "Invalid access token for authorization."}
        if call == "GET bot/v3/info":
            return 200, {"code": 0, "bot": {"open_id": BOT}}
        if not (found := re.fullmatch(r"(GET|POST) im/v1/messages(?:/(om_\w+)(?:/(reply|reactions))?)?", call)):
            return 404, {}
        if method == "GET":
            return self._read(found[2], query) if self.may_read else (400, {"code": 230027, "msg": "no permission"})
        if found[3] == "reactions":
            self.reactions.append((found[2], body["reaction_type"]["emoji_type"]))
            return 200, {"code": 0, "data": {}}
        return self._send(found[2], query, body, len(raw))

    def _read(self, id, query):
        if id:
            found = [each for each in self.messages if each["message_id"] == id]
        else:
            within = f"{query['container_id_type']}_id"
            found = [each for each in self.messages if each.get(within) == query["container_id"]]
            found.sort(key=lambda each: each["create_time"], reverse=query.get("sort_type") == "ByCreateTimeDesc")
            assert 1 <= int(query["page_size"]) <= 50
        start = int(query.get("page_token", 0))
        end = start + int(query.get("page_size", 1))
        items = [
            {name: each[name] for name in ("message_id", "create_time", "sender")}
            | {"msg_type": each["message_type"], "deleted": False, "body": {"content": each["content"]}}
            for each in found[start:end]
        ]
        more = {"has_more": True, "page_token": str(end)} if found[end:] else {"has_more": False}
        return 200, {"code": 0, "data": {**more, "items": items}}

    def _send(self, id, query, body, size):
        if size > 30_000:
            return 400, {"code": 230025, "msg": "The length of the message content reaches its limit."}
        if self.troubles:
            status, code = self.troubles.pop(0)
            return status, {"code": code, "msg": "trouble"}
        assert body["msg_type"] == "post" and len(body["uuid"]) <= 50
        lines = json.loads(body["content"])["zh_cn"]["content"]
        assert all(line and {each["tag"] for each in line} <= {"text", "a"} for line in lines)
        text = "\n".join("".join(each["text"] + each.get("href", "") for each in line) for line in lines)
        if body["uuid"] not in self._uuids:
            self._uuids.add(body["uuid"])
            if id:
                self.replies.setdefault(id, []).append(text)
            else:
                assert query == {"receive_id_type": "open_id"}
                self.direct.append((body["receive_id"], text))
        return 200, {"code": 0, "data": {"message_id": f"om_{token_hex(8)}"}}
