# frozen_string_literal: true

# The Ruby end of the matrix. peer_test.go describes the commands.

require "womp"

def unhex(hex) = [hex].pack("H*").force_encoding("UTF-8")
def hex(string) = string.unpack1("H*")

def header(field)
  name, type, value = field.split(":", 3)
  value = unhex(value)
  native = { "string" => value, "boolean" => value == "true", "int" => value.to_i, "long" => value.to_i,
             "double" => value.to_f }
  [unhex(name), native.fetch(type, [type, value])]
end

def describe(message)
  types = { String => "string", Integer => "long", Float => "double", TrueClass => "boolean", FalseClass => "boolean" }
  fields = message.headers.map { |name, value| "#{hex(name)}:#{types.fetch(value.class)}:#{hex(value.to_s)}" }
  [message.binary? ? "bytes" : "text", hex(message.body), *fields].join("\t")
end

def move(womp, from, to)
  womp.transaction do |transaction|
    20.times do
      message = womp.get(from) or break
      transaction.ack(message)
      transaction.put(to, message.body)
    end
  end
rescue WOMP::StaleAck
  nil
end

$stdout.sync = true
WOMP.connect do |womp|
  $stdin.each_line(chomp: true) do |line|
    answer = nil
    case line.split("\t", -1)
    in ["send", queue, kind, body, *fields]
      body = kind == "bytes" ? unhex(body).b : unhex(body)
      womp.put(queue, body, xml: kind == "xml", headers: fields.to_h { |field| header(field) })
    in ["receive", queue] then answer = womp.get(queue, wait: 30) { |message| describe(message) }
    in ["request", queue, body] then answer = hex(womp.request(queue, unhex(body)).body)
    in ["respond", queue] then womp.get(queue, wait: 30) { |message| message.reply("re: #{message.body}") }
    in ["produce", queue, *numbers] then womp.pipeline { |pipeline| numbers.each { |n| pipeline.put(queue, n) } }
    in ["move", from, to] then move(womp, from, to)
    end
    puts "ok\t#{answer}"
  end
end
