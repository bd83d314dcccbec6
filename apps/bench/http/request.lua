wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.body = '{"id": 12345, "name": "Ada Lovelace", "tags": ["math", "poetry"], "score": 98.5, "active": true}'
