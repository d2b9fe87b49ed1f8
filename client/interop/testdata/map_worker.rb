# frozen_string_literal: true

# Takes a MapMessage, prints it, and sends it on with its item in upper case.

require "rexml/document"
require "womp"

WOMP.connect(ARGV.first) do |womp|
  womp.get("maps", wait: 30) do |message|
    map = REXML::Document.new(message.body)
    item, crates = %w[item crates].map { |name| map.elements["map/value[@name='#{name}']"] }
    puts "#{Integer(crates.text)} crates of #{item.text}"
    item.text = item.text.upcase
    womp.put("maps.packed", map.to_s, xml: true, content_type: message.content_type)
  end
end
