"""Moves one message from the queue "in" to "out"."""

import queue
import sys

import stomp

host, port, version = sys.argv[1:]
frames = queue.Queue()
listener = stomp.ConnectionListener()
listener.on_message = listener.on_receipt = frames.put

kind = getattr(stomp, "Connection" + version.replace(".", ""))
connection = kind([(host, int(port))], auto_decode=False)
connection.set_listener("test", listener)
connection.connect(wait=True)
connection.subscribe(destination="/queue/in", id="in", ack="client-individual")
job = frames.get(timeout=30)

move = connection.begin()
connection.send("/queue/out", job.body, headers=job.headers, transaction=move)
names = [job.headers.get("ack", job.headers["message-id"])]
if version == "1.1":
    names.append("in")
connection.ack(*names, transaction=move)
connection.commit(move, receipt="moved")
frames.get(timeout=30)
connection.disconnect()
