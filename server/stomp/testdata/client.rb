# frozen_string_literal: true

# Moves one message from the queue "in" to "out", at the second attempt.
require "stomp"

host, port, version = ARGV
hello = version == "1.0" ? {} : { "accept-version" => version, "host" => host, "heart-beat" => "0,5000" }
broker = { login: "", passcode: "", host: host, port: Integer(port) }
stomp = Stomp::Connection.new(hosts: [broker], reliable: false, connect_headers: hello)
stomp.subscribe("/queue/in", { id: "in", ack: "client" })
job = stomp.receive
%i[abort commit].each do |ending|
  stomp.begin("move")
  stomp.publish("/queue/out", job.body, job.headers.merge("transaction" => "move", "destination" => "/queue/out"))
  stomp.ack(job.headers.fetch("ack", job.headers["message-id"]), { subscription: "in", transaction: "move" })
  stomp.public_send(ending, "move")
end
stomp.disconnect(receipt: "done")
