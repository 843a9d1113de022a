"""Enough of the Hugging Face Hub's HTTP API, on a loopback port, for `datasets` to load from it."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlparse

COMMIT = "a" * 40


@contextmanager
def serve(repositories):
    """Serve {"owner/name": {"path": bytes}}, and give the address to put in HF_ENDPOINT."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            path = unquote(urlparse(self.path).path)
            form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
            owner, name, action, _revision, file = (*path.partition("/datasets/")[2].split("/", 4), *[""] * 4)[:5]
            files = repositories.get(f"{owner}/{name}")
            if files is None:
                self.reply(404, {}, {"X-Error-Code": "RepoNotFound"})
            elif action in ("", "revision"):
                siblings = [{"rfilename": file} for file in files]
                self.reply(200, {"id": f"{owner}/{name}", "sha": COMMIT, "siblings": siblings})
            elif action == "tree" and not file:
                self.reply(200, [_entry(file, content) for file, content in files.items()])
            elif action == "paths-info":
                self.reply(200, [_entry(file, files[file]) for file in form.get("paths", []) if file in files])
            elif action == "resolve" and file in files:
                self.reply(200, files[file], {"ETag": f'"{_entry(file, files[file])["oid"]}"'})
            else:
                self.reply(404, {}, {"X-Error-Code": "EntryNotFound"})

        def reply(self, status, body, headers=None):
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(body), "X-Repo-Commit": COMMIT, **(headers or {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        do_GET = do_HEAD = do_POST = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def _entry(path, content):
    return {"type": "file", "path": path, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
