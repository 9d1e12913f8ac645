"""As much of the Hub as downloading and pushing need, on loopback."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.tokens, self.requests = {}, {}, []
        self.failures = {}  # The status to answer with, by the end of the path.
        self.cut_off = None  # The file whose download breaks off.

    def publish(self, name, folder, revision="main", token=None):
        paths = [path for path in folder.rglob("*") if path.is_file()]
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        self.commit(name, files, revision)
        self.tokens[name] = token

    def commit(self, name, files, revision="main"):
        commit = hashlib.sha1(repr(sorted(files.items())).encode()).hexdigest()
        self.repositories.setdefault(name, {}).update(
            dict.fromkeys((revision, commit), (commit, files))
        )
        return commit

    def asked_for(self, part):
        return [path for path in self.requests if part in path]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        self.server.requests.append(path)
        for end, status in self.server.failures.items():
            if path.endswith(end):
                return self.reply(status, **{"X_Error_Code": "GatedRepo"} if status == 403 else {})
        api = re.fullmatch("/api/models/([^/]+/[^/]+)(?:/(revision|tree)/([^/]+)(.*))?", path)
        file = re.fullmatch("/([^/]+/[^/]+)/(resolve)/([^/]+)/(.+)", path)
        name, action, revision, filename = (api or file).groups() if api or file else [None] * 4
        token = self.server.tokens.get(name)
        if name not in self.server.repositories or (
            token and self.headers["Authorization"] != f"Bearer {token}"
        ):
            return self.reply(404, X_Error_Code="RepoNotFound")
        if (revision or "main") not in self.server.repositories[name]:
            return self.reply(404, X_Error_Code="RevisionNotFound")
        commit, files = self.server.repositories[name][revision or "main"]
        if action == "tree" and not filename:
            listing = [{"type": "file", "path": key, "size": 1, "oid": commit} for key in files]
            return self.reply(200, listing)
        if action in (None, "revision"):
            siblings = [{"rfilename": key} for key in files]
            return self.reply(200, {"id": name, "sha": commit, "siblings": siblings})
        if filename not in files:
            return self.reply(404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
        etag = hashlib.sha1(files[filename]).hexdigest()
        return self.reply(200, files[filename], X_Repo_Commit=commit, ETag=f'"{etag}"')

    do_HEAD = do_GET

    def do_POST(self):
        body, url = self.rfile.read(int(self.headers["Content-Length"])), self.server.url
        if self.path == "/api/repos/create":
            name = "{organization}/{name}".format(**json.loads(body))
            self.server.commit(name, {})
            return self.reply(200, {"url": f"{url}/{name}"})
        if "/preupload/" in self.path:
            mode = {"uploadMode": "regular", "shouldIgnore": False}
            return self.reply(200, {"files": [file | mode for file in json.loads(body)["files"]]})
        if match := re.match("/api/models/(.+)/commit/", self.path):
            sent = [line["value"] for line in map(json.loads, body.splitlines())][1:]
            files = {file["path"]: base64.b64decode(file["content"]) for file in sent}
            commit = self.server.commit(match[1], files)
            link = f"{url}/{match[1]}/commit/{commit}"
            return self.reply(200, {"commitUrl": link, "commitOid": commit})
        return self.reply(200, {})

    def reply(self, status, content=b"", **headers):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(content)}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            is_cut = self.server.cut_off and self.path.endswith(self.server.cut_off)
            self.wfile.write(b"" if is_cut else content)

    def log_message(self, *arguments):
        pass
