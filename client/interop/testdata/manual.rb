# frozen_string_literal: true

# What the examples of docs/ruby.md leave to the reader. Each handler ends the loop that calls it.

require "womp"

def womp = @womp ||= WOMP.connect
def orders = %w[plums figs]
def archive(body) = last("archived #{body}")
def run(body) = last("ran #{body}")

def last(line)
  puts line
  womp.stop
end

def price_of(item)
  last("priced #{item}")
  "12.50"
end

def invoice_for(order)
  womp.stop
  "an invoice for #{order}"
end

womp.put("orders", "<order/>", headers: { region: "NL" })
womp.put("jobs", "a job")
womp.subscribe("topic://prices", name: "audit", durable: true).close
womp.put("topic://prices", "7")

# The other party: it asks first, and then answers.
other = Thread.new do
  WOMP.connect do |party|
    party.request("pricing", "B-2")
    party.get("pricing", wait: 60) { |question| question.reply("3.00") }
  end
end
at_exit { other.join }
